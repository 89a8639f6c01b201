//! Chooses how a returned value is described: by schemars, by utoipa, or not at all.
//!
//! Generated code calls `(&&&&probe).__mcp_output()`, and rustc tries the impls below in their order, as
//! `classify.rs` explains. A page stays a page whatever its items are, so it has an impl at each step.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::classify::Probe;
#[cfg(feature = "utoipa")]
use super::from_utoipa::Utoipa;
use super::output::{Output, OutputCodec};
use crate::api::cursor_page::CursorPage;
use crate::api::page::Page;

/// The three methods differ only in the compile error of the last resort.
pub trait WithSchema<T> {
    fn __mcp_output(&self) -> OutputCodec<T>;

    fn __mcp_resource_output(&self) -> OutputCodec<T> {
        self.__mcp_output()
    }

    fn __mcp_json_output(&self) -> OutputCodec<T> {
        self.__mcp_output()
    }
}

/// A row has the bound on `T`, the references before the probe, the returned type, and its codec.
macro_rules! with_schema {
    ($($bound:path, [$($reference:tt)+], $ty:ty, $codec:expr;)*) => {$(
        impl<T: Serialize + $bound> WithSchema<$ty> for $($reference)+ Probe<$ty> {
            fn __mcp_output(&self) -> OutputCodec<$ty> {
                $codec
            }
        }
    )*};
}

with_schema! {
    JsonSchema, [&&&], T, OutputCodec::data::<T>();
    JsonSchema, [&&&], CursorPage<T>, OutputCodec::cursor_page::<T>();
}

#[cfg(feature = "utoipa")]
with_schema! {
    utoipa::ToSchema, [&&], T, OutputCodec::data::<Utoipa<T>>();
    utoipa::ToSchema, [&&], Page<T>, OutputCodec::data::<Page<Utoipa<T>>>();
    utoipa::ToSchema, [&&], CursorPage<T>, OutputCodec::cursor_page::<Utoipa<T>>();
}

with_schema! {
    Sized, [&], Page<T>, OutputCodec::data::<Page<Value>>();
    Sized, [&], CursorPage<T>, OutputCodec::cursor_page::<Value>();
}

/// The last resort: content, or data that has no schema. The bounds are on the methods, so that rustc chooses
/// this for every type, and reports one that cannot be returned in our words.
pub trait WithoutSchema<T> {
    fn __mcp_output<How>(&self) -> OutputCodec<T>
    where
        T: Output<How>,
    {
        T::CODEC
    }

    fn __mcp_resource_output<How>(&self) -> OutputCodec<T>
    where
        T: ResourceOutput<How>,
    {
        T::CODEC
    }

    fn __mcp_json_output<How>(&self) -> OutputCodec<T>
    where
        T: JsonOutput<How>,
    {
        T::CODEC
    }
}

impl<T> WithoutSchema<T> for Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a resource's content",
    label = "add `#[derive(serde::Serialize)]` to this type, to send it as JSON",
    note = "a resource can also return `String` or `Content`, and an `Option` or a `Result` of any of these"
)]
pub trait ResourceOutput<How>: Sized {
    const CODEC: OutputCodec<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Output<How>, How> ResourceOutput<How> for T {
    const CODEC: OutputCodec<Self> = <T as Output<How>>::CODEC;
}

/// For a type that is named as a web framework's response is.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's result",
    label = "if this is a web handler, name its route, as in `#[mcp_tool(handles = \"GET /articles\")]`",
    note = "a type of your own needs `#[derive(serde::Serialize)]`"
)]
pub trait JsonOutput<How>: Sized {
    const CODEC: OutputCodec<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Output<How>, How> JsonOutput<How> for T {
    const CODEC: OutputCodec<Self> = <T as Output<How>>::CODEC;
}
