//! Turns what a method returns into JSON text or content, while it may still borrow the object.

use std::borrow::Cow;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::Serialize;

use super::finite;
use super::schema_source::SchemaFn;
use crate::api::content::Content;
use crate::api::cursor_page::CursorPage;
use crate::api::error::ToolError;
use crate::api::message::Message;
use crate::api::page;
use crate::api::resource::Resource;

/// What a method gave back, with its own types gone.
pub(crate) type Finished = Result<Returned, ToolError>;

/// The value of a method that succeeded.
pub enum Returned {
    Json(String),
    Content(Vec<Content>),
    /// A `CursorPage`, whose cursor is still a bare key. `keys` has the JSON of each item's.
    CursorPage {
        json: String,
        keys: Vec<String>,
    },
    /// From a handler, with a status of 2xx.
    Response(ResponseBody),
    /// From a prompt.
    Messages(Vec<Message>),
    /// From a resource's `list`.
    Resources(Vec<Resource>),
    /// From a `complete`.
    Suggestions(Vec<String>),
    /// The method succeeded, but its value has no JSON form, for this reason.
    Unfit(ToolError),
}

/// What a handler has sent.
pub enum ResponseBody {
    /// The media type is in lower case, and has no parameters. It is empty if there was none.
    Whole { media_type: Cow<'static, str>, bytes: Vec<u8> },
    /// More than this many bytes.
    TooLarge(usize),
    /// A stream of events, or a body that has not ended in time.
    Stream,
}

/// What kind of value a method returns, for its output schema.
#[derive(Clone, Copy)]
pub enum OutputType {
    Nothing,
    Content {
        is_list: bool,
    },
    Data {
        schema: SchemaFn,
        is_text: bool,
        paging: Option<Paging>,
    },
    /// Data that has no schema, or whatever a handler sends. The name is empty for a handler.
    Untyped {
        type_name: &'static str,
    },
}

impl OutputType {
    /// A handler takes no `PageRequest`, so what it sends is never cut as a page is.
    pub fn of_handler(schema: SchemaFn) -> Self {
        let root = schema(&mut SchemaGenerator::default());
        match root.get("type").and_then(|ty| ty.as_str()) {
            Some("null") => Self::Nothing,
            ty => Self::Data { schema, is_text: ty == Some("string"), paging: None },
        }
    }
}

/// How a page says where the next one starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Paging {
    Offset,
    Cursor,
}

/// The functions that describe and write a `T`. Code that takes these needs no bound on `T`, so a type that
/// cannot be returned gets one compile error, where the `OutputCodec` is made.
pub struct OutputCodec<T> {
    pub(super) describe: fn() -> OutputType,
    pub(super) write: fn(T) -> Returned,
}

impl<T: Serialize> OutputCodec<T> {
    /// For data that has the schema of `S`.
    pub(super) fn data<S: JsonSchema>() -> Self {
        let describe = || {
            let id = S::schema_id();
            if id == <()>::schema_id() {
                return OutputType::Nothing;
            }
            OutputType::Data {
                schema: SchemaGenerator::subschema_for::<S>,
                is_text: id == String::schema_id(),
                paging: id.starts_with(page::SCHEMA_ID).then_some(Paging::Offset),
            }
        };
        Self { describe, write: write_data }
    }
}

impl<T: Serialize> OutputCodec<CursorPage<T>> {
    /// For a page whose items have the schema of `S`.
    pub(super) fn cursor_page<S: JsonSchema>() -> Self {
        fn schema<S: JsonSchema>(generator: &mut SchemaGenerator) -> schemars::Schema {
            json_schema!({
                "type": "object",
                "properties": {
                    "items": { "type": "array", "items": generator.subschema_for::<S>() },
                    "has_more": { "type": "boolean" },
                    "next_cursor": { "type": ["string", "null"], "description": "The `cursor` of the next page." },
                },
                "required": ["items", "has_more", "next_cursor"],
            })
        }
        Self {
            describe: || OutputType::Data {
                schema: schema::<S>,
                is_text: false,
                paging: Some(Paging::Cursor),
            },
            write: |page| {
                json_of(&page)
                    .map_or_else(Returned::Unfit, |json| Returned::CursorPage { json, keys: page.keys })
            },
        }
    }
}

/// A type that a tool can return although it has no schema.
///
/// Without `How`, rustc would refuse the impl for `Vec<Content>` as overlapping the blanket one. With
/// it they implement two different traits, and rustc infers `How` from the only one that fits.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's result",
    label = "add `#[derive(serde::Serialize)]` to this type, and `schemars::JsonSchema` to describe it to agents",
    note = "a tool can also return `()`, `Content`, `Vec<Content>`, or a `Result` of any of these"
)]
pub trait Output<How>: Sized {
    const CODEC: OutputCodec<Self>;
}

pub struct AsData;
pub struct AsContent;

#[diagnostic::do_not_recommend]
impl<T: Serialize> Output<AsData> for T {
    const CODEC: OutputCodec<Self> = OutputCodec {
        describe: || OutputType::Untyped { type_name: std::any::type_name::<T>() },
        write: write_data,
    };
}

#[diagnostic::do_not_recommend]
impl Output<AsContent> for Content {
    const CODEC: OutputCodec<Self> = OutputCodec {
        describe: || OutputType::Content { is_list: false },
        write: |content| Returned::Content(vec![content]),
    };
}

#[diagnostic::do_not_recommend]
impl Output<AsContent> for Vec<Content> {
    const CODEC: OutputCodec<Self> =
        OutputCodec { describe: || OutputType::Content { is_list: true }, write: Returned::Content };
}

/// `None` is no content, which a resource's client is told as not found.
#[diagnostic::do_not_recommend]
impl<T: Output<AsContent>> Output<AsContent> for Option<T> {
    const CODEC: OutputCodec<Self> = OutputCodec {
        describe: T::CODEC.describe,
        write: |content| content.map_or(Returned::Content(Vec::new()), T::CODEC.write),
    };
}

fn write_data(value: impl Serialize) -> Returned {
    json_of(&value).map_or_else(Returned::Unfit, Returned::Json)
}

fn json_of(value: &impl Serialize) -> Result<String, ToolError> {
    // Most records fit in this, and growing a buffer costs a small call more than checking the text.
    let mut json = Vec::with_capacity(512);
    serde_json::to_writer(&mut json, value).map_err(ToolError::internal)?;
    let json = String::from_utf8(json).map_err(ToolError::internal)?;
    // serde_json writes null for NaN and infinity.
    if json.contains("null") {
        finite::check(value)?;
    }
    Ok(json)
}

/// A tuple of `N` parts.
#[diagnostic::on_unimplemented(
    message = "`outputs` has {N} names, but `{Self}` is not a tuple of {N}",
    label = "give one name to each part of the returned tuple"
)]
pub trait Parts<const N: usize> {}

macro_rules! tuples {
    ($($count:literal: $($part:ident)+;)*) => {
        $(#[diagnostic::do_not_recommend] impl<$($part),+> Parts<$count> for ($($part),+) {})*
    };
}

tuples! {
    2: A B; 3: A B C; 4: A B C D; 5: A B C D E; 6: A B C D E F; 7: A B C D E F G;
    8: A B C D E F G H; 9: A B C D E F G H I; 10: A B C D E F G H I J;
    11: A B C D E F G H I J K; 12: A B C D E F G H I J K L;
}
