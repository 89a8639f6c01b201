//! Decides whether a `map_err` applies to a tool's error type.

use std::convert::Infallible;
use std::marker::PhantomData;

use super::{ErrorClass, Probe};
use crate::api::error::ToolError;

impl<T> Probe<T> {
    /// With the tool's own `map_err`.
    pub fn with_own<F>(&self, map: F) -> OwnMapping<T, F> {
        OwnMapping(map, PhantomData)
    }

    /// With the block's `map_err`, which may be meant for its other tools.
    /// It comes twice, so that a generic function can be tried with two types.
    pub fn with<F, G>(&self, map: F, _again: G) -> Mapping<T, F, G> {
        Mapping(map, PhantomData)
    }
}

pub struct OwnMapping<E, F>(F, PhantomData<fn(E)>);
pub struct Mapping<E, F, G>(F, PhantomData<fn(E, G)>);

pub trait MapFits<E> {
    fn __mcp_mapping(&self) -> ErrorClass<E, impl FnOnce(E) -> ToolError>;
}

impl<E, F: Fn(E) -> ToolError> MapFits<E> for &OwnMapping<E, F> {
    fn __mcp_mapping(&self) -> ErrorClass<E, impl FnOnce(E) -> ToolError> {
        ErrorClass::mapped(&self.0)
    }
}

/// A function that takes any type, such as `ToolError::shown`, is there for foreign errors. It must
/// not reveal what a type with rules of its own has hidden.
impl<E, F, G> MapFits<E> for &&&Mapping<E, F, G>
where
    E: Into<ToolError>,
    F: Fn(ToolError) -> ToolError,
    G: Fn(Infallible) -> ToolError,
{
    fn __mcp_mapping(&self) -> ErrorClass<E, impl FnOnce(E) -> ToolError> {
        ErrorClass::mapped(|error: E| {
            let error = error.into();
            if error.is_internal() {
                return error;
            }
            // One that only repeats the text leaves the code as it is.
            let mapped = self.0(error.clone());
            if !mapped.is_internal() && mapped.to_string() == error.to_string() { error } else { mapped }
        })
    }
}

impl<E, F: Fn(E) -> ToolError, G: Fn(E) -> ToolError> MapFits<E> for &&Mapping<E, F, G> {
    fn __mcp_mapping(&self) -> ErrorClass<E, impl FnOnce(E) -> ToolError> {
        ErrorClass::mapped(&self.0)
    }
}

pub trait MapUnneeded<E> {
    fn __mcp_mapping(&self) -> ErrorClass<E>;
}

impl<E: Into<ToolError>, F, G> MapUnneeded<E> for &Mapping<E, F, G> {
    fn __mcp_mapping(&self) -> ErrorClass<E> {
        ErrorClass::new(Into::into, false)
    }
}

#[diagnostic::on_unimplemented(
    message = "this `map_err` does not fit `{E}`, which a tool returns",
    label = "make this a `fn({E}) -> ToolError`",
    note = "a tool can have a `map_err` of its own, which replaces the block's"
)]
pub trait Maps<E> {}

pub trait MapMisfits<E, F> {
    fn __mcp_mapping(&self) -> ErrorClass<E>
    where
        F: Maps<E>,
    {
        ErrorClass::new(|_| ToolError::internal("`map_err` does not fit"), true)
    }
}

impl<E, F, G> MapMisfits<E, F> for Mapping<E, F, G> {}
impl<E, F> MapMisfits<E, F> for OwnMapping<E, F> {}
