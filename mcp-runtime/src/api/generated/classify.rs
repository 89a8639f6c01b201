//! Sorts a tool's return type and its error type into classes.
//!
//! A macro sees only how a type is spelled, so it cannot know that `io::Result<u32>` is a `Result`,
//! or that an error type converts into [`ToolError`]. It has the compiler decide, by a technique
//! that is known as autoref specialisation.
//!
//! Generated code makes a [`Probe`] of the type, puts several `&` before it, and calls a method:
//!
//! ```text
//! (&&&&&Probe::<io::Error>::new()).__mcp_class()
//! ```
//!
//! That method is implemented for `&&&&Probe<E>`, for `&&&Probe<E>` and so on, each time with other
//! bounds on `E`. rustc looks for a method whose `&self` is the receiver as written. If the bounds of
//! that impl do not hold, it takes one `&` off the receiver and looks again. So the impls are tried
//! from the most references to the fewest, and the first that fits wins. The last has no bounds.
//!
//! This works only where the type is written out, which is why the calls are in generated code and
//! not in a function here. For a type parameter, rustc goes by the bounds that the user declared.
//! The methods' names start with `__mcp_` so that no trait of the user's can compete with them.
#![allow(clippy::unused_self, clippy::unnecessary_wraps, reason = "the classes must be called alike")]

mod mapping;
mod written;

use std::convert::Infallible;
use std::error::Error;
use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::Deref;

pub use self::mapping::{MapFits, MapMisfits, MapUnneeded};
use super::output::{Finished, OutputCodec, Parts};
use super::variants::{DerivedError, Variant};
use crate::api::error::ToolError;

/// Stands for the type `T` in a method call. It holds no value.
pub struct Probe<T>(PhantomData<fn() -> T>);

impl<T> Probe<T> {
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// The probe of a value's type.
    pub fn of(_: &T) -> Self {
        Self::new()
    }

    /// Compiles only if this type is a tuple of `N` parts.
    pub fn has_parts<const N: usize>(&self)
    where
        T: Parts<N>,
    {
    }
}

// The first question, `(&&probe).__mcp_split()`, is whether the method returns a `Result`. Its impls
// have no bounds. With any, a `Result` that missed them would be taken for a plain value, and its
// error would go out as data if it can be serialised.

/// The method returns a `Result`.
pub struct ReturnsResult;
/// The method returns anything else, which is treated as a `Result` that cannot fail.
pub struct ReturnsValue;

pub trait SplitResult {
    fn __mcp_split(&self) -> ReturnsResult {
        ReturnsResult
    }
}

pub trait SplitValue {
    fn __mcp_split(&self) -> ReturnsValue {
        ReturnsValue
    }
}

impl<T, E> SplitResult for &Probe<Result<T, E>> {}
impl<T> SplitValue for Probe<T> {}

impl ReturnsResult {
    /// The probes of the value's type and of the error's.
    pub fn probes<T, E>(&self, _: Probe<Result<T, E>>) -> (Probe<T>, Probe<E>) {
        (Probe::new(), Probe::new())
    }

    pub fn result<T, E>(&self, returned: Result<T, E>) -> Result<T, E> {
        returned
    }
}

impl ReturnsValue {
    pub fn probes<T>(&self, probe: Probe<T>) -> (Probe<T>, Probe<Infallible>) {
        (probe, Probe::new())
    }

    pub fn result<T>(&self, returned: T) -> Result<T, Infallible> {
        Ok(returned)
    }
}

/// How errors of one type become a [`ToolError`].
pub struct ErrorClass<E, F = fn(E) -> ToolError> {
    convert: F,
    decider: Decider,
    error: PhantomData<fn(E)>,
}

/// What decides how much agents see of an error.
#[derive(Clone, Copy)]
enum Decider {
    /// The type's own conversion into `ToolError`, derived or written by hand.
    ErrorType,
    /// A `map_err` function alone.
    MapErr,
    /// Nothing does, so every error is hidden.
    Nothing,
}

/// What `check` needs to know about a tool's errors.
#[derive(Clone, Copy)]
pub struct ErrorInfo {
    pub(super) all_hidden: bool,
    pub(super) variants: &'static [Variant],
}

impl<E> ErrorClass<E> {
    fn by_error_type() -> Self
    where
        E: Into<ToolError>,
    {
        Self::new(Into::into, Decider::ErrorType)
    }

    fn hidden(convert: fn(E) -> ToolError) -> Self {
        Self::new(convert, Decider::Nothing)
    }
}

impl<E, F: FnOnce(E) -> ToolError> ErrorClass<E, F> {
    fn new(convert: F, decider: Decider) -> Self {
        Self { convert, decider, error: PhantomData }
    }

    pub fn convert(self, error: E) -> ToolError {
        (self.convert)(error)
    }

    /// `variants` are those of `E`. They count only where the conversion that they describe is used.
    pub fn info(&self, variants: &'static [Variant]) -> ErrorInfo {
        match self.decider {
            Decider::ErrorType => ErrorInfo { all_hidden: false, variants },
            Decider::MapErr => ErrorInfo { all_hidden: false, variants: &[] },
            Decider::Nothing => ErrorInfo { all_hidden: true, variants: &[] },
        }
    }
}

impl<T> OutputCodec<T> {
    /// Writes the value, or converts the error.
    pub fn finish<E>(
        self,
        result: Result<T, E>,
        errors: ErrorClass<E, impl FnOnce(E) -> ToolError>,
    ) -> Finished {
        result.map(self.write).map_err(|error| errors.convert(error))
    }
}

/// The second question, `(&&&&&probe).__mcp_class()`, is how the error becomes a `ToolError`. The
/// impls follow in the order in which rustc tries them. Under a `map_err`, `mapping.rs` answers.
pub trait Classified<E> {
    fn __mcp_class(&self) -> ErrorClass<E>;
}

/// A type that converts into `ToolError` decides for itself.
impl<E: Into<ToolError>> Classified<E> for &&&&Probe<E> {
    fn __mcp_class(&self) -> ErrorClass<E> {
        ErrorClass::by_error_type()
    }
}

/// Any other `Error` is hidden, and logged with its sources.
impl<E: Error> Classified<E> for &&&Probe<E> {
    fn __mcp_class(&self) -> ErrorClass<E> {
        ErrorClass::hidden(|error| ToolError::from_chain(&error))
    }
}

/// So is a type that only dereferences to an `Error`, as `anyhow::Error` and `Box<dyn Error>` do.
impl<E: Deref<Target: Error>> Classified<E> for &&Probe<E> {
    fn __mcp_class(&self) -> ErrorClass<E> {
        ErrorClass::hidden(|error| ToolError::from_chain(&*error))
    }
}

/// The last resort hides the error, and logs its text.
///
/// The bound is on the method and not on the impl. So rustc chooses this for every type, and one
/// without `Display` gets the error of `HasMessage` in place of "no method named `__mcp_class`".
pub trait Unclassified<E> {
    fn __mcp_class(&self) -> ErrorClass<E>
    where
        E: HasMessage,
    {
        ErrorClass::hidden(|error| ToolError::internal(error.message()))
    }
}

impl<E> Unclassified<E> for &Probe<E> {}

// rustc prefers an inherent method to a trait's, if the bounds of its impl hold. So
// `probe.__mcp_variants()` gives the variants of a derived error, and none for any other type.

impl<E: DerivedError> Probe<E> {
    pub fn __mcp_variants(&self) -> &'static [Variant] {
        E::VARIANTS
    }
}

pub trait NoVariants {
    fn __mcp_variants(&self) -> &'static [Variant] {
        &[]
    }
}

impl<E> NoVariants for Probe<E> {}

/// `Display`, with a compile error in our words.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's error, as it has no message",
    label = "implement `Display` for it, for instance with `#[derive(Debug, thiserror::Error, McpError)]`",
    note = "for a type from another crate, add `map_err = function` to the tool or the block"
)]
pub trait HasMessage {
    fn message(&self) -> String;
}

#[diagnostic::do_not_recommend]
impl<T: Display> HasMessage for T {
    fn message(&self) -> String {
        self.to_string()
    }
}

/// Compiles only if `T` has a message.
pub const fn has_message<T: HasMessage>() {}

/// `Into<ToolError>`, with a compile error in our words.
#[diagnostic::on_unimplemented(
    message = "`#[mcp(transparent)]` cannot delegate to `{Self}`",
    label = "derive `McpError` for this type, or write `#[mcp(shown)]` to show its text"
)]
pub trait Delegate {
    fn delegate(self) -> ToolError;
}

#[diagnostic::do_not_recommend]
impl<T: Into<ToolError>> Delegate for T {
    fn delegate(self) -> ToolError {
        self.into()
    }
}

/// Converts the only field of a `transparent` variant.
pub fn delegate(error: impl Delegate) -> ToolError {
    error.delegate()
}
