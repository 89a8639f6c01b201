//! How an injected parameter gets its value: through `FromCall`, or from what the application provides.
//!
//! Only generated code knows the type, so it finds out here what the type can do, in the way that
//! `schema_source.rs` explains.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::erased::{Erased, erase};
use crate::api::BoxFuture;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::inject::{FromCall, Needs};

#[derive(Clone, Copy)]
pub(crate) enum Injection {
    FromCall(Injector),
    Provided(Wanted),
}

pub(crate) type Injector = for<'a> fn(&'a Call) -> BoxFuture<'a, Result<Erased, ToolError>>;

/// Clones a provided value.
pub(crate) type Cloner = fn(&dyn Any) -> Option<Erased>;

/// What a parameter asks the application for.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub type_id: TypeId,
    /// That of an `Arc` of the type, which serves a shared reference too.
    pub arc_id: TypeId,
    pub type_name: fn() -> &'static str,
    pub access: PassMode,
}

impl Wanted {
    pub(super) const fn of<T: 'static>(access: PassMode) -> Self {
        Self {
            type_id: TypeId::of::<T>(),
            arc_id: TypeId::of::<Arc<T>>(),
            type_name: std::any::type_name::<T>,
            access,
        }
    }
}

/// How the method takes the value.
#[derive(Clone, Copy)]
pub enum PassMode {
    /// With a cloner if the type is `Clone`.
    Value(Option<Cloner>),
    Shared,
    Mutable,
}

pub struct Injected<T>(PhantomData<T>);

impl<T: FromCall> Injected<T> {
    pub const __MCP_FROM_CALL: Option<(Needs, Injector)> =
        Some((T::NEEDS, |call| Box::pin(async { T::from_call(call).await.map(erase) })));
}

impl<T: Clone + Send + 'static> Injected<T> {
    pub const __MCP_CLONER: Option<Cloner> = Some(|value| value.downcast_ref::<T>().cloned().map(erase));
}

pub trait Incapable {
    const __MCP_FROM_CALL: Option<(Needs, Injector)> = None;
    const __MCP_CLONER: Option<Cloner> = None;
}

impl<T> Incapable for Injected<T> {}

/// Has a value that a method may only borrow: one that calls share, or a transaction that is still to commit.
pub(crate) trait Lender: Send {
    fn get(&self) -> Option<&dyn Any>;
    fn get_mut(&mut self) -> Option<&mut dyn Any>;
}

/// The value of an injected parameter that is a reference. It holds a `T`, an `Arc<T>`, or a [`Lender`] of either.
///
/// Start-up has checked that the parameter's provider gives what it asks for, so no input can make this panic.
pub struct Lent<T>(pub(super) Erased, pub(super) PhantomData<fn() -> T>);

impl<T: 'static> Deref for Lent<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let lender = self.0.downcast_ref::<Box<dyn Lender>>();
        let value = lender.and_then(|lender| lender.get()).unwrap_or(&*self.0);
        let in_arc = || value.downcast_ref::<Arc<T>>().map(Arc::as_ref);
        value.downcast_ref().or_else(in_arc).expect("the value is of the parameter's type")
    }
}

impl<T: 'static> DerefMut for Lent<T> {
    fn deref_mut(&mut self) -> &mut T {
        let value = if self.0.is::<T>() {
            self.0.downcast_mut()
        } else {
            self.0.downcast_mut::<Box<dyn Lender>>().and_then(|lender| lender.get_mut()?.downcast_mut())
        };
        value.expect("the value is of the parameter's type")
    }
}
