//! Checks that the runtime can call a method: on a shared object, with values decoded from JSON.

use syn::{GenericParam, Lifetime, Receiver, ReceiverKind, Safety, Type};

use crate::api::model::{Method, Param, Role, Target};
use crate::diagnostics::Diagnostics;
use crate::syntax::types::{self, ParamType};

pub(super) fn check(method: &Method, target: &Target, diagnostics: &mut Diagnostics) {
    let signature = &method.signature;
    match (signature.receiver(), target) {
        (Some(receiver), _) => check_receiver(receiver, diagnostics),
        (None, Target::Trait { .. }) => {
            diagnostics
                .error(&signature.ident, "a trait is served as a trait object, so its tools need `&self`");
        }
        (None, Target::Impl { .. } | Target::Function { .. }) => {}
    }
    if let (Target::Trait { has_async_trait: false, .. }, Some(keyword)) = (target, signature.asyncness) {
        diagnostics.error(
            keyword,
            "a trait with `async fn` has no trait object: add `#[async_trait]` to it, or put `#[mcp_api]` on \
             an impl of it",
        );
    }
    if let Safety::Unsafe(keyword) = signature.safety {
        diagnostics.error(
            keyword,
            "an agent cannot uphold a safety contract: mark a safe method that wraps this one",
        );
    }
    let is_unchosen = |generic: &&GenericParam| match generic {
        GenericParam::Lifetime(_) => false,
        GenericParam::Type(generic) => {
            let is_it = |ty: &Type| types::is_named(ty, &generic.ident.to_string());
            let mut chosen = method.params.iter().filter_map(|param| param.generic_ty.as_ref());
            !chosen.any(|ty| types::find(ty, is_it).is_some())
        }
        GenericParam::Const(_) => true,
    };
    if let Some(param) = signature.generics.params.iter().find(is_unchosen) {
        diagnostics.error(
            param,
            "a tool has one schema, so it cannot be generic: write a concrete type. If an injected parameter has \
             this type, choose it there, with `#[mcp(inject = Type)]`",
        );
    }
    check_return_type(&method.returns, diagnostics);
    for param in &method.params {
        if let (Some(ty), Target::Trait { .. }) = (&param.generic_ty, target) {
            diagnostics.error(ty, "a trait with a generic method has no trait object: write a concrete type");
        }
        check_param_type(param, diagnostics);
    }
}

/// Accepts `&self`, and its long form `self: &Self`.
fn check_receiver(receiver: &Receiver, diagnostics: &mut Diagnostics) {
    const MUTABLE: &str =
        "calls run at the same time on one object: take `&self`, and keep what changes in a `Mutex`";
    const NOT_BORROWED: &str = "the object serves every call, so a tool only borrows it: take `&self`";

    let problem = match &receiver.kind {
        ReceiverKind::Reference(_, _, mutability) => mutability.map(|_| MUTABLE),
        ReceiverKind::Typed(_, ty) => match types::peel(ty) {
            Type::Reference(reference) if types::is_named(&reference.elem, "Self") => {
                reference.mutability.map(|_| MUTABLE)
            }
            _ => Some(NOT_BORROWED),
        },
        _ => Some(NOT_BORROWED),
    };
    if let Some(problem) = problem {
        diagnostics.error(receiver, problem);
    }
}

fn check_return_type(ty: &Type, diagnostics: &mut Diagnostics) {
    if let Some(opaque) = types::find(ty, is_impl_trait) {
        diagnostics.error(
            opaque,
            "`impl Trait` has no schema: return a concrete type such as `Vec<T>`, and write `async fn` for a \
             future",
        );
    }
    if let Type::Never(never) = types::peel(ty) {
        diagnostics
            .error(never, "a call must end with a result: return `()`, and start endless work as a task");
    }
}

/// The runtime decodes an owned value, and can lend it to the method for the time of the call. This
/// reports the first thing in the type that asks for more.
fn check_param_type(param: &Param, diagnostics: &mut Diagnostics) {
    let ty = &param.ty;
    let is_injected = param.role == Role::Inject;
    let is_reference = |ty: &Type| matches!(ty, Type::Reference(_));
    let is_mutable = |ty: &Type| matches!(ty, Type::Reference(reference) if reference.mutability.is_some());
    let written = ParamType::of(ty);
    let is_open = |ty: &Type| is_impl_trait(ty) || (written.mutable && matches!(ty, Type::TraitObject(_)));
    if let Some(open) = types::find(ty, is_impl_trait).or(Some(written.core.clone()).filter(is_open)) {
        let message = if is_injected {
            "say which type to inject, as in `#[mcp(inject = &mut PgConnection)]`"
        } else {
            "`impl Trait` has no schema: write a concrete type, such as `&str`. For a value that the agent does \
             not send, such as a connection, name the type to pass with `#[mcp(inject = Type)]`"
        };
        diagnostics.error(open, message);
    } else if let Some(mutable) = types::find(ty, is_mutable).filter(|_| !is_injected) {
        diagnostics.error(
            mutable,
            "an argument cannot be `&mut`, as the agent would not see what changes. For a connection or a \
             transaction, add `#[mcp(inject)]`; otherwise take the value, and return what changed",
        );
    } else if written.mutable && written.optional {
        diagnostics.error(ty, "an injected `&mut` is always there: remove the `Option`");
    } else if let Some(nested) = types::find(ParamType::of(ty).core, is_reference) {
        diagnostics.error(
            nested,
            "only the outside of a parameter can be borrowed: write an owned type here, such as `String`",
        );
    } else if let Some(lifetime) = lifetime_beyond_call(ty) {
        diagnostics.error(
            lifetime,
            format!("a parameter is lent for one call: remove `{lifetime}`, or take an owned value"),
        );
    }
}

/// The lifetime of a borrowed parameter, if it is `'static` or belongs to the impl. The parser has
/// already replaced the method's own lifetimes with `'_`.
fn lifetime_beyond_call(ty: &Type) -> Option<&Lifetime> {
    match types::peel(types::wrapped_in(ty, "Option").unwrap_or(ty)) {
        Type::Reference(reference) => reference.lifetime.as_ref().filter(|lifetime| lifetime.ident != "_"),
        _ => None,
    }
}

fn is_impl_trait(ty: &Type) -> bool {
    matches!(ty, Type::ImplTrait(_))
}
