//! The static description of a web handler: its route, and what its extractors read.
//!
//! Generated code never calls a handler. It only asks the compiler about the types in its signature, in the way
//! that `classify.rs` explains.
#![allow(clippy::unused_self, reason = "the classes must be called alike")]

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;

use super::classify::Probe;
use super::codec::Codec;
#[cfg(feature = "utoipa")]
use super::from_utoipa::{Utoipa, of_params};
use super::output::OutputType;
use super::param::Param;
use super::schema_source::{HasSchema, SchemaFn, Schemars};

/// What `handles = "GET /articles/{slug}"` says.
pub struct Handles {
    pub verb: &'static str,
    /// With each variable as `{name}`.
    pub path: &'static str,
    /// The literal segments of other routes, which no variable may have as its value.
    pub reserved: Option<&'static [&'static str]>,
    /// Whether the attribute has `returns`.
    pub has_returns: bool,
    pub extractors: fn() -> Vec<(RequestPart, Param)>,
}

/// The part of a request that an extractor reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequestPart {
    /// The path's variable at this position, counted among the variables.
    Variable(usize),
    /// Its only variable, or several by their names.
    Path,
    Query,
    Json,
    Form,
    /// The body, as plain text.
    Text,
}

impl Handles {
    pub(crate) fn segments(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.path.split('/').skip(1)
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.segments().filter_map(variable_name)
    }
}

impl std::fmt::Display for Handles {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.verb, self.path)
    }
}

/// `None` for a literal segment.
pub(crate) fn variable_name(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

/// `(&&&&probe).__mcp_schema()` gives the schema of a type that must have one. `__mcp_answer()` describes what a
/// handler returns, which need not.
pub trait HandlerSchema {
    fn __mcp_schema(&self) -> SchemaFn;

    fn __mcp_answer(&self) -> OutputType {
        OutputType::of_handler(self.__mcp_schema())
    }
}

impl<T: JsonSchema> HandlerSchema for &&&Probe<T> {
    fn __mcp_schema(&self) -> SchemaFn {
        SchemaGenerator::subschema_for::<T>
    }
}

#[cfg(feature = "utoipa")]
impl<T: utoipa::ToSchema> HandlerSchema for &&Probe<T> {
    fn __mcp_schema(&self) -> SchemaFn {
        SchemaGenerator::subschema_for::<Utoipa<T>>
    }
}

#[cfg(feature = "utoipa")]
impl<T: utoipa::IntoParams> HandlerSchema for &Probe<T> {
    fn __mcp_schema(&self) -> SchemaFn {
        of_params::<T>
    }
}

/// The last resort. rustc chooses it for every type, and then reports the bound on its method.
pub trait NoHandlerSchema<T> {
    fn __mcp_schema(&self) -> SchemaFn
    where
        T: HasSchema<Schemars>,
    {
        SchemaGenerator::subschema_for::<T::Described>
    }

    fn __mcp_answer(&self) -> OutputType {
        OutputType::Untyped { type_name: "" }
    }
}

impl<T> NoHandlerSchema<T> for Probe<T> {}

/// `(&&probe).__mcp_codec(schema)` gives the codec of what an extractor reads. A type that can be deserialized
/// checks the arguments too, so that an agent is told what is wrong before anybody is asked to confirm them.
pub trait Forwarded {
    fn __mcp_codec(&self, schema: SchemaFn) -> Codec;
}

impl<T: DeserializeOwned> Forwarded for &Probe<T> {
    fn __mcp_codec(&self, schema: SchemaFn) -> Codec {
        Codec::forwarding_checked::<T>(schema)
    }
}

impl<T> Forwarded for Probe<T> {
    fn __mcp_codec(&self, schema: SchemaFn) -> Codec {
        Codec::forwarding(schema)
    }
}
