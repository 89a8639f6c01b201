//! Parameters that come from the call and not from the agent.

use std::future::ready;

use serde::de::DeserializeOwned;

use super::caller::Caller;
use super::cancellation::Cancellation;
use super::context::Call;
use super::cursor_page::CursorRequest;
use super::error::ToolError;
use super::page::PageRequest;
use super::progress::Progress;
use super::writes::{DryRun, IdempotencyKey};

/// A type that `#[mcp(inject)]` makes of the call. An error refuses the call before it runs.
///
/// An `Option` of such a type is `None` where the type gives an error that agents could read. That suits a tool
/// for which signing in is optional. A type from another crate is injected with `App::provide`.
///
/// ```
/// # use mcp_runtime::{App, Caller, mcp_api, testing::Client};
/// # use serde_json::json;
/// use mcp_runtime::{Call, FromCall, ToolError, mcp_tool};
///
/// struct Tenant(String);
///
/// impl FromCall for Tenant {
///     async fn from_call(call: &Call) -> Result<Self, ToolError> {
///         let tenant = call.caller().tenant().ok_or("this tool needs a caller with a tenant")?;
///         Ok(Self(tenant.to_owned()))
///     }
/// }
///
/// #[mcp_tool(read_only)]
/// fn company(#[mcp(inject)] tenant: Tenant) -> String {
///     tenant.0
/// }
/// # #[mcp_api(include_in_mcp, functions(company))] struct Account;
///
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// # let client = Client::new(&App::new("shop", "1.0.0").api(Account)).await?;
/// let ada = client.with_caller(Caller::new("ada").with_tenant("acme"));
/// assert_eq!(ada.call::<String>("company", json!({})).await?, "acme");
/// let refused = client.call::<String>("company", json!({})).await.unwrap_err();
/// assert_eq!(refused.to_string(), "this tool needs a caller with a tenant");
/// # Ok(()) }
/// ```
pub trait FromCall: Sized + Send + 'static {
    #[doc(hidden)]
    const NEEDS: Needs = Needs::Nothing;

    /// Makes the value, or refuses the call.
    fn from_call(call: &Call) -> impl Future<Output = Result<Self, ToolError>> + Send;

    #[doc(hidden)]
    fn optional_from_call(call: &Call) -> impl Future<Output = Result<Option<Self>, ToolError>> + Send {
        async {
            match Self::from_call(call).await {
                Err(error) if error.is_internal() => Err(error),
                made => Ok(made.ok()),
            }
        }
    }
}

impl<T: FromCall> FromCall for Option<T> {
    const NEEDS: Needs = T::NEEDS;

    fn from_call(call: &Call) -> impl Future<Output = Result<Self, ToolError>> + Send {
        T::optional_from_call(call)
    }
}

/// What a built-in type adds to its tool: arguments, or questions.
#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    DryRun,
    Page,
    /// The function says whether a JSON text is a key of the request's type.
    Cursor(fn(&str) -> bool),
    Ask,
}

/// Implements [`FromCall`] for types that are cloned out of the [`Call`]. A row has the type, its
/// [`Needs`], and the field that holds it.
macro_rules! built_in {
    ($($ty:ty, $needs:ident, $($field:ident).+;)*) => {$(
        impl FromCall for $ty {
            const NEEDS: Needs = Needs::$needs;

            fn from_call(call: &Call) -> impl Future<Output = Result<Self, ToolError>> + Send {
                ready(Ok(Clone::clone(&call.$($field).+)))
            }
        }
    )*};
}

built_in! {
    Caller, Nothing, caller;
    Progress, Nothing, progress;
    Cancellation, Nothing, cancellation;
    IdempotencyKey, Nothing, added.key;
    PageRequest, Page, added.page;
}

impl FromCall for DryRun {
    const NEEDS: Needs = Needs::DryRun;

    fn from_call(call: &Call) -> impl Future<Output = Result<Self, ToolError>> + Send {
        ready(Ok(call.approved.get().copied().unwrap_or(call.added.dry_run)))
    }
}

impl<K: DeserializeOwned + Send + 'static> FromCall for CursorRequest<K> {
    const NEEDS: Needs = Needs::Cursor(|key| serde_json::from_str::<K>(key).is_ok());

    fn from_call(call: &Call) -> impl Future<Output = Result<Self, ToolError>> + Send {
        // A cursor with a key of another type has been refused among the arguments.
        let after = call.added.after.as_deref().map(serde_json::from_str).transpose();
        ready(after.map(|after| Self::new(call.added.page.limit(), after)).map_err(ToolError::internal))
    }
}

/// A value that the host's middleware put on the request. Without it, the call fails as internal, unless
/// the parameter is an `Option<Extension<T>>`.
///
/// It finds what axum's `Extension` layer inserts, but is a type of its own: axum's cannot be injected.
///
/// ```
/// use mcp_runtime::{Extension, mcp_tool};
///
/// #[derive(Clone)]
/// struct Region(&'static str);
///
/// /// Says which region serves the caller.
/// #[mcp_tool(read_only)]
/// fn region(#[mcp(inject)] region: Extension<Region>) -> &'static str {
///     region.0.0
/// }
///
/// # fn main() {
/// assert_eq!(region(Extension(Region("eu"))), "eu");
/// # }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extension<T>(pub T);

impl<T> std::ops::Deref for Extension<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone + Send + Sync + 'static> FromCall for Extension<T> {
    fn from_call(call: &Call) -> impl Future<Output = Result<Self, ToolError>> + Send {
        let missing = || {
            ToolError::internal(format!(
                "no middleware put a `{}` on the request",
                std::any::type_name::<T>()
            ))
        };
        ready(call.extensions().get().cloned().map(Self).ok_or_else(missing))
    }

    fn optional_from_call(call: &Call) -> impl Future<Output = Result<Option<Self>, ToolError>> + Send {
        ready(Ok(call.extensions().get().cloned().map(Extension)))
    }
}
