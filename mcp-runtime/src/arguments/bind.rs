//! Hands checked arguments to their parameters' types, and confirms what the check had to assume.

use std::borrow::Cow;

use super::check::verdict::Assumption;
use super::path::strip_path;
use super::reading::{Reading, spliced};
use super::type_error::{self, TypeError};
use crate::api::context::AddedValues;
use crate::api::generated::codec::Codec;
use crate::api::generated::erased::Erased;
use crate::api::generated::param::{Param, ParamSource};
use crate::api::generated::watch::{ErrorKind, Observation};
use crate::api::page::PageRequest;
use crate::api::writes::{DryRun, IdempotencyKey};
use crate::json::{Node, scalar};
use crate::schema::added::ArgumentRole;
use crate::schema::input::{Input, Owner};
use crate::schema::shape::{Kind, Shapes};
use crate::text::object_text;

/// A call's arguments as Rust values.
#[derive(Default)]
pub(crate) struct ParamValues {
    /// One for each parameter; `None` for those that are injected.
    pub values: Vec<Option<Erased>>,
    pub added: AddedValues,
    /// As it was sent.
    pub(super) cursor: Option<String>,
}

/// A top-level key, with the JSON of its value.
pub(super) struct Member<'a> {
    pub owner: Option<Owner>,
    pub key: Cow<'a, str>,
    pub json: Cow<'a, str>,
}

impl<'a> Member<'a> {
    /// `name` is no alias.
    pub(super) fn named(input: &Input, name: &'a str, json: &'a str) -> Self {
        Self { owner: input.owner(name), key: name.into(), json: json.into() }
    }
}

/// The members of checked arguments. `text` gives the JSON of a value.
pub(super) fn members<'a>(
    input: &Input,
    reading: &Reading,
    arguments: Node<'a>,
    text: impl Fn(Node<'a>) -> Cow<'a, str>,
) -> Vec<Member<'a>> {
    let root =
        reading.alternative(&input.shapes, Shapes::ROOT, arguments).map(|(alternative, _)| &alternative.kind);
    let member = |(key, value): (Node<'a>, _)| {
        let name = key.string().unwrap_or_default();
        let own = match root {
            Some(Kind::Object(root)) => {
                reading.property(root, key, &name).map(|index| &*root.properties[index].name)
            }
            _ => None,
        };
        Member { owner: input.owner(own.unwrap_or(&name)), key: name, json: text(value) }
    };
    arguments.members().map(member).collect()
}

/// Fails with what the types refuse although the schema allows it, such as the 30th of February.
///
/// The cost of decoding the members must be known to be within its limits.
pub(super) fn bind(
    input: &Input,
    members: &[Member<'_>],
    assumptions: &[Assumption],
) -> Result<ParamValues, Vec<String>> {
    let mut params = ParamValues::default();
    let mut errors = Vec::new();
    for member in members {
        if let Some(Owner::Runtime(role)) = member.owner {
            params.add(role, &member.json);
        }
    }
    for (index, param) in input.params.iter().enumerate() {
        let value = param.codec().and_then(|codec| {
            let default = || param.default.map(|make| make());
            let Some(json) = json_of(param, index, members) else { return default().or_else(codec.missing) };
            let for_null = (json == "null").then(|| (codec.explicit_null)().or_else(default)).flatten();
            for_null.or_else(|| {
                decode(input, param, codec, &json, assumptions).map_err(|more| errors.extend(more)).ok()
            })
        });
        params.values.push(value);
    }
    if errors.is_empty() { Ok(params) } else { Err(errors) }
}

/// What one member's parameter refuses of it. A flattened one lacks its other fields, which is no error.
pub(super) fn errors_of(input: &Input, member: Member<'_>, assumptions: &[Assumption]) -> Vec<String> {
    let Some(Owner::Param(index)) = member.owner else { return Vec::new() };
    let param = &input.params[index];
    let members = [member];
    let json = json_of(param, index, &members).filter(|json| json != "null");
    let Some((codec, json)) = param.codec().zip(json) else { return Vec::new() };
    let is_whole = matches!(param.source, ParamSource::Argument(_));
    let mut errors = decode(input, param, codec, &json, if is_whole { assumptions } else { &[] })
        .err()
        .unwrap_or_default();
    errors.retain(|error| is_whole || strip_path(error, "arguments").is_none());
    errors
}

/// Makes sure that no entry of a flattened map is the alias of an opaque property beside it. Such a
/// value would reach its field unchecked, and a person would be shown the field's default.
///
/// The arguments are decoded with the absent properties written out, so that an alias is a duplicate.
pub(super) fn confirm_entries(
    input: &Input,
    reading: &mut Reading,
    arguments: Node<'_>,
) -> Result<(), Vec<String>> {
    if reading.absent.is_empty() {
        return Ok(());
    }
    let insertions = reading.absent_insertions();
    let mut members = members(input, reading, arguments, |value| spliced(value, &insertions).into());
    let at_root = reading.absent.get(&(arguments.span().end - 1)).into_iter().flatten();
    members.extend(at_root.map(|(name, json)| Member::named(input, name, json)));
    let mut is_confirmed = true;
    for (index, param) in input.params.iter().enumerate() {
        let Some((codec, json)) = param.codec().zip(json_of(param, index, &members)) else { continue };
        let (decoded, seen) = (codec.decode_observed)(&json, None);
        let duplicate = seen.errors.iter().find_map(|kind| match kind {
            ErrorKind::DuplicateField(name) => Some(name),
            _ => None,
        });
        if let Some(name) = duplicate {
            let reason = format!("one of its keys is another name for `{name}`; send it as `{name}`");
            return Err(vec![TypeError { path: type_error::path_of(param), reason }.line()]);
        }
        is_confirmed &= decoded.is_ok() || json == "null";
    }
    reading.has_unconfirmed_entries |= !is_confirmed;
    Ok(())
}

/// What is seen while the parameter at `index` decodes its members. `None` if it refuses them.
pub(super) fn observe(input: &Input, index: usize, members: &[Member<'_>]) -> Option<Observation> {
    let param = input.params.get(index)?;
    let (decoded, seen) = (param.codec()?.decode_observed)(&json_of(param, index, members)?, None);
    decoded.is_ok().then_some(seen)
}

/// The JSON of the parameter at `index`. `None` if it is left out.
fn json_of<'a>(param: &Param, index: usize, members: &'a [Member<'_>]) -> Option<Cow<'a, str>> {
    let mut own = members.iter().filter(|member| member.owner == Some(Owner::Param(index)));
    match param.source {
        ParamSource::Flatten(_) => Some(object_text(own.map(|member| (&*member.key, &*member.json))).into()),
        ParamSource::Argument(_) | ParamSource::Inject(..) => {
            own.next().map(|member| Cow::from(&*member.json))
        }
    }
}

fn decode(
    input: &Input,
    param: &Param,
    codec: Codec,
    json: &str,
    assumptions: &[Assumption],
) -> Result<Erased, Vec<String>> {
    // The fast way observes nothing, so after a failure the slow way is taken too.
    let value = match assumptions.is_empty().then(|| (codec.decode)(json)) {
        Some(Ok(value)) => value,
        Some(Err(_)) | None => decode_observed(input, param, codec, json, assumptions)?,
    };
    if let Some(validate) = param.validate {
        validate(&*value)
            .map_err(|complaint| vec![type_error::by_validate(input, param, json, &complaint).line()])?;
    }
    Ok(value)
}

fn decode_observed(
    input: &Input,
    param: &Param,
    codec: Codec,
    json: &str,
    assumptions: &[Assumption],
) -> Result<Erased, Vec<String>> {
    let (decoded, seen) = (codec.decode_observed)(json, None);
    let errors_inside = |path: &str, is_wrong: &dyn Fn(&Assumption) -> bool| -> Vec<String> {
        let errors =
            assumptions.iter().filter(|assumption| is_wrong(assumption)).flat_map(|wrong| &*wrong.errors);
        errors.filter(|error| strip_path(error, path).is_some()).cloned().collect()
    };
    match decoded {
        Ok(value) => {
            let errors =
                errors_inside(&type_error::path_of(param), &|assumption| is_refuted(assumption, &seen));
            if errors.is_empty() { Ok(value) } else { Err(errors) }
        }
        Err(error) => {
            let refusal = type_error::by_type(input, param, json, &error, &seen);
            let errors = errors_inside(&refusal.path, &|_| true);
            Err(if errors.is_empty() { vec![refusal.line()] } else { errors })
        }
    }
}

/// A decoding that succeeds can have discarded the error, and taken another variant or dropped a flattened `Option`.
fn is_refuted(assumption: &Assumption, seen: &Observation) -> bool {
    seen.errors.iter().any(|kind| match (kind, &assumption.property) {
        (ErrorKind::MissingField(missing), Some(property)) => **missing == **property,
        (ErrorKind::UnknownField, Some(_)) | (ErrorKind::Custom | ErrorKind::InvalidValue, None) => true,
        _ => false,
    })
}

impl ParamValues {
    /// Takes an argument that the runtime has added.
    fn add(&mut self, role: ArgumentRole, value: &str) {
        let page = self.added.page;
        let number = value.parse();
        match role {
            ArgumentRole::Limit => {
                self.added.page = PageRequest::new(number.unwrap_or(page.limit()), page.offset());
            }
            ArgumentRole::Offset => {
                self.added.page = PageRequest::new(page.limit(), number.unwrap_or(page.offset()));
            }
            ArgumentRole::Fields => {
                self.added.fields = serde_json::from_str(value).unwrap_or_default();
            }
            ArgumentRole::IdempotencyKey => {
                self.added.key = scalar::string(value).map(IdempotencyKey::new).unwrap_or_default();
            }
            ArgumentRole::Cursor => self.cursor = handle(value).map(Cow::into_owned),
            ArgumentRole::PollId => self.added.poll_id = handle(value).map(Cow::into_owned),
            ArgumentRole::DryRun => self.added.dry_run = DryRun::new(value == "true"),
        }
    }
}

/// A text from an earlier answer. A model that has none yet often writes `""` or `"null"` in its place.
fn handle(value: &str) -> Option<Cow<'_, str>> {
    scalar::string(value).filter(|text| !matches!(&**text, "" | "null"))
}
