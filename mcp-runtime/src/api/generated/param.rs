//! The static description of a parameter.

use std::any::Any;
use std::fmt::Display;

use serde::Serialize;
use serde_json::Value;

use super::codec::{Argument, ArgumentLikeExtractor, Codec, Reader};
use super::erased::Erased;
use super::injected::{Injection, Injector, PassMode, Wanted};
use super::schema_source::{HasSchema, SchemaSource};
use crate::api::caller::CallerPart;
use crate::api::inject::Needs;

#[derive(Clone, Copy)]
pub struct Param {
    pub(crate) name: &'static str,
    pub(crate) docs: &'static [&'static str],
    pub(crate) source: ParamSource,
    /// What the code binds it to, so that no agent sends it.
    pub(crate) binding: Option<CallerPart<&'static str>>,
    pub(crate) sensitive: bool,
    /// Of a flattened parameter that is not sensitive as a whole: the fields that are.
    pub(crate) sensitive_fields: &'static [&'static str],
    pub(crate) validate: Option<Validator>,
    pub(crate) default: Option<fn() -> Erased>,
    pub(crate) rules: Option<fn(&mut Rules)>,
}

#[derive(Clone, Copy)]
pub(crate) enum ParamSource {
    Argument(Codec),
    Flatten(Codec),
    Inject(Needs, Injection),
}

/// Calls a parameter's `validate` function with its decoded value, and gives that function's complaint.
type Validator = fn(&(dyn Any + Send)) -> Result<(), String>;

#[expect(clippy::unused_self, reason = "only its type counts")]
impl<S> SchemaSource<S> {
    pub const fn argument<T: Argument<S>>(self, name: &'static str, docs: &'static [&'static str]) -> Param {
        Param::with_codec(name, docs, T::CODEC)
    }

    /// As [`argument`](Self::argument), with another compile error.
    pub const fn argument_like_extractor<T: ArgumentLikeExtractor<S>>(
        self,
        name: &'static str,
        docs: &'static [&'static str],
    ) -> Param {
        Param::with_codec(name, docs, T::CODEC)
    }

    /// An argument that `R` reads, with the schema of `T`.
    pub const fn argument_with_schema<R: Reader, T: HasSchema<S>>(
        self,
        name: &'static str,
        docs: &'static [&'static str],
    ) -> Param {
        Param::with_codec(name, docs, Codec::new::<R, T::Described>())
    }

    pub const fn flatten<T: Argument<S>>(self, name: &'static str) -> Param {
        Param::new(name, &[], ParamSource::Flatten(T::CODEC))
    }
}

impl Param {
    const fn new(name: &'static str, docs: &'static [&'static str], source: ParamSource) -> Self {
        Self {
            name,
            docs,
            source,
            binding: None,
            sensitive: false,
            sensitive_fields: &[],
            validate: None,
            default: None,
            rules: None,
        }
    }

    pub const fn with_codec(name: &'static str, docs: &'static [&'static str], codec: Codec) -> Self {
        Self::new(name, docs, ParamSource::Argument(codec))
    }

    /// `from_call` is present if the type has `FromCall`. Any other must be provided.
    pub const fn inject<T: 'static>(
        name: &'static str,
        from_call: Option<(Needs, Injector)>,
        access: PassMode,
    ) -> Self {
        let source = match from_call {
            Some((needs, injector)) => ParamSource::Inject(needs, Injection::FromCall(injector)),
            None => ParamSource::Inject(Needs::Nothing, Injection::Provided(Wanted::of::<T>(access))),
        };
        Self::new(name, &[], source)
    }

    /// Fails the build with this message if the parameter is the runtime's `Ask`. The macro sees only a
    /// name, which an application's own type can have too.
    ///
    /// # Panics
    ///
    /// In that case, while the compiler evaluates the tool's description.
    #[must_use]
    #[track_caller]
    pub const fn cannot_ask(self, why_not: &'static str) -> Self {
        assert!(!self.is_ask(), "{}", why_not);
        self
    }

    pub(crate) const fn is_dry_run(&self) -> bool {
        matches!(self.source, ParamSource::Inject(Needs::DryRun, _))
    }

    pub(crate) const fn is_ask(&self) -> bool {
        matches!(self.source, ParamSource::Inject(Needs::Ask, _))
    }

    #[must_use]
    pub const fn bound_to(self, part: CallerPart<&'static str>) -> Self {
        Self { binding: Some(part), ..self }
    }

    #[must_use]
    pub const fn sensitive(self) -> Self {
        Self { sensitive: true, ..self }
    }

    #[must_use]
    pub const fn sensitive_fields(self, sensitive_fields: &'static [&'static str]) -> Self {
        Self { sensitive_fields, ..self }
    }

    #[must_use]
    pub const fn validate(self, validate: Validator) -> Self {
        Self { validate: Some(validate), ..self }
    }

    #[must_use]
    pub const fn default(self, make: fn() -> Erased) -> Self {
        Self { default: Some(make), ..self }
    }

    #[must_use]
    pub const fn rules(self, state: fn(&mut Rules)) -> Self {
        Self { rules: Some(state), ..self }
    }

    /// What its attribute says. The expressions in it, such as the default, are evaluated anew.
    pub(crate) fn stated_rules(&self) -> Rules {
        let mut rules = <Rules as Default>::default();
        if let Some(state) = self.rules {
            state(&mut rules);
        }
        rules
    }

    /// Whether it says that the top-level argument with this name is sensitive.
    pub(crate) fn makes_sensitive(&self, name: &str) -> bool {
        self.sensitive_fields.contains(&name)
            || (self.sensitive && self.name == name && matches!(self.source, ParamSource::Argument(_)))
    }

    /// `None` unless it is injected, and the application has to provide it.
    pub(crate) fn wanted(&self) -> Option<Wanted> {
        if let ParamSource::Inject(_, Injection::Provided(wanted)) = self.source {
            Some(wanted)
        } else {
            None
        }
    }

    /// `None` for a parameter that is injected.
    pub(crate) fn codec(&self) -> Option<Codec> {
        match self.source {
            ParamSource::Argument(codec) | ParamSource::Flatten(codec) => Some(codec),
            ParamSource::Inject(..) => None,
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "a `validate` function cannot return `{Self}`",
    label = "return `Result<(), E>`, where `E` implements `Display` and says what to correct"
)]
pub trait Validation {
    fn into_result(self) -> Result<(), String>;
}

#[diagnostic::do_not_recommend]
impl<E: Display> Validation for Result<(), E> {
    fn into_result(self) -> Result<(), String> {
        self.map_err(|complaint| complaint.to_string())
    }
}

/// Takes what a `validate` function has returned.
pub fn validated(returned: impl Validation) -> Result<(), String> {
    returned.into_result()
}

/// What `#[mcp(...)]` adds to a parameter's schema.
#[derive(Default)]
pub struct Rules {
    pub(crate) range: [Option<Value>; 2],
    pub(crate) length: [Option<Value>; 2],
    pub(crate) pattern: Option<String>,
    pub(crate) examples: Vec<Value>,
    pub(crate) default: Option<Value>,
}

#[diagnostic::on_unimplemented(
    message = "a bound must be a number, and this is `{Self}`",
    label = "write a number, without quotes"
)]
pub trait Number: Serialize {}

macro_rules! numbers {
    ($($ty:ty)*) => { $(#[diagnostic::do_not_recommend] impl Number for $ty {})* };
}
numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

/// Through text, so that `0.1_f32` stays `0.1`. What JSON cannot hold is null.
pub(super) fn json(value: impl Serialize) -> Value {
    serde_json::to_string(&value).and_then(|text| text.parse()).unwrap_or_default()
}

impl Rules {
    pub fn range_min(&mut self, min: impl Number) {
        self.range[0] = Some(json(min));
    }

    pub fn range_max(&mut self, max: impl Number) {
        self.range[1] = Some(json(max));
    }

    pub fn length_min(&mut self, min: impl Number) {
        self.length[0] = Some(json(min));
    }

    pub fn length_max(&mut self, max: impl Number) {
        self.length[1] = Some(json(max));
    }

    pub fn length_equal(&mut self, length: impl Number) {
        let length = json(length);
        self.length = [Some(length.clone()), Some(length)];
    }

    pub fn pattern(&mut self, pattern: impl std::fmt::Display) {
        self.pattern = Some(pattern.to_string());
    }

    pub fn example(&mut self, example: impl Serialize) {
        self.examples.push(json(example));
    }

    pub fn default(&mut self, default: Option<Value>) {
        self.default = default;
    }
}

/// A default, which the schema shows if its type can be serialised.
pub struct DefaultValue<T>(pub T);

pub trait Serialisable {
    fn __mcp_json(&self) -> Option<Value>;
}

impl<T: Serialize> Serialisable for &DefaultValue<T> {
    fn __mcp_json(&self) -> Option<Value> {
        Some(json(&self.0))
    }
}

impl<T> Serialisable for DefaultValue<T> {
    fn __mcp_json(&self) -> Option<Value> {
        None
    }
}
