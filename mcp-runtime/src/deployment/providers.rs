//! What an application provides to injected parameters, and the check that each parameter gets what it asks for.

use std::any::{Any, TypeId};
use std::sync::Arc;

use foldhash::HashMap;

use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::erased::Erased;
use crate::api::generated::injected::{PassMode, Wanted};
use crate::api::generated::param::Param;
use crate::api::{BoxError, BoxFuture};
use crate::text::listed;

/// Makes a value for one call, or refuses that call.
pub(crate) type Maker = dyn Fn(&Call) -> BoxFuture<'_, Result<Erased, ToolError>> + Send + Sync;

pub(crate) type Committer = dyn Fn(Erased) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Provider {
    /// One value for all calls.
    Shared(Arc<dyn Any + Send + Sync>),
    PerCall(Arc<Maker>),
    Transaction(Transaction),
}

#[derive(Clone)]
pub(crate) struct Transaction {
    pub begin: Arc<Maker>,
    pub commit: Arc<Committer>,
    /// From what `begin` has made to the type that this provides: itself, or what it dereferences to.
    pub view: fn(&dyn Any) -> Option<&dyn Any>,
    pub view_mut: fn(&mut dyn Any) -> Option<&mut dyn Any>,
}

#[derive(Clone, Default)]
pub(crate) struct Providers(HashMap<TypeId, (&'static str, Provider)>);

impl Providers {
    /// False if the type had a provider already.
    pub(crate) fn add<T: 'static>(&mut self, provider: Provider) -> bool {
        self.0.insert(TypeId::of::<T>(), (std::any::type_name::<T>(), provider)).is_none()
    }

    pub(crate) fn find(&self, wanted: &Wanted) -> Option<&Provider> {
        let in_arc = || self.0.get(&wanted.arc_id).filter(|_| matches!(wanted.access, PassMode::Shared));
        self.0.get(&wanted.type_id).or_else(in_arc).map(|(_, provider)| provider)
    }

    /// The transaction that one of these parameters takes, with that parameter's index.
    pub(crate) fn transaction_of(&self, params: &[Param]) -> Option<(usize, &Transaction)> {
        params.iter().enumerate().find_map(|(index, param)| match self.find(&param.wanted()?)? {
            Provider::Transaction(transaction) => Some((index, transaction)),
            Provider::Shared(_) | Provider::PerCall(_) => None,
        })
    }

    /// What keeps a method with these parameters from being served. Each has its fix.
    pub(super) fn mistakes(&self, params: &[Param]) -> Vec<String> {
        let of_param = |param: &Param| self.mistake(param.name, &param.wanted()?);
        let mut mistakes: Vec<String> = params.iter().filter_map(of_param).collect();
        if let Some((index, _)) = self.transaction_of(params) {
            if self.transaction_of(&params[index + 1..]).is_some() {
                mistakes
                    .push("it takes two transactions, of which only one might commit: keep one".to_owned());
            }
            if params.iter().any(Param::is_ask) {
                mistakes.push(
                    "its transaction would stay open while a person is asked: remove the `Ask`, and confirm \
                     with `confirm = \"...\"` and `preview`"
                        .to_owned(),
                );
            }
        }
        mistakes
    }

    fn mistake(&self, param: &str, wanted: &Wanted) -> Option<String> {
        let ty = (wanted.type_name)();
        let fix = match (self.find(wanted), wanted.access) {
            (None, _) => {
                return Some(format!("nothing provides the `{ty}` of `{param}`: {}", self.advice(wanted)));
            }
            (Some(Provider::Shared(_)), PassMode::Mutable) => {
                "is shared by all calls, and cannot be changed: take it by `&`, or make one for each call with \
                 `App::provide_with` or `App::transaction`"
            }
            (Some(Provider::Shared(_)), PassMode::Value(None)) => {
                "is shared by all calls, and is not `Clone`: take it by `&`, or provide an `Arc` of it"
            }
            (Some(Provider::Transaction(_)), PassMode::Value(_)) => {
                "is a transaction, which the runtime commits: take it by `&` or `&mut`"
            }
            (Some(_), _) => return None,
        };
        Some(format!("the `{ty}` of `{param}` {fix}"))
    }

    fn advice(&self, wanted: &Wanted) -> String {
        let ty = (wanted.type_name)();
        if ["axum", "actix_web::", "http::"].iter().any(|framework| ty.starts_with(framework)) {
            return "if this is a web handler, remove `inject` and name its route with `handles = \"GET /path\"`. \
                    A value from the host's middleware is a `mcp_runtime::Extension<T>`, and `App::provide_with` \
                    can read the headers"
                .to_owned();
        }
        let how = match wanted.access {
            PassMode::Mutable => {
                "add `App::transaction`, `App::transaction_deref` for a connection that a transaction \
                 dereferences to, or `App::provide_with`"
            }
            PassMode::Shared | PassMode::Value(_) => {
                "add `App::provide`, `App::provide_with` or `App::transaction`, or implement `FromCall` for it"
            }
        };
        let mut provided: Vec<String> = self.0.values().map(|(name, _)| format!("`{name}`")).collect();
        provided.sort_unstable();
        if provided.is_empty() {
            how.to_owned()
        } else {
            format!("{how}. The application provides {}", listed(provided))
        }
    }
}
