//! A team's own step around every call.

use std::any::TypeId;
use std::future::Ready;
use std::time::Duration;

use super::BoxFuture;
use super::context::Call;
use super::error::ToolError;

/// Runs before, around and after calls, in every deployment. Added with `App::intercept`.
///
/// ```
/// # use mcp_runtime::{App, mcp_api, testing::Client};
/// # use serde_json::json;
/// use mcp_runtime::{Call, Interceptor, ToolError};
/// # struct Orders;
/// # #[mcp_api(include_in_mcp)] impl Orders { #[mcp_tool] fn ship() {} }
///
/// struct Freeze;
///
/// impl Interceptor for Freeze {
///     async fn before(&self, call: &Call) -> Result<(), ToolError> {
///         if call.is_read_only() { Ok(()) } else { Err(ToolError::new("frozen", "try again on Monday")) }
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// let client = Client::new(&App::new("shop", "1.0.0").api(Orders).intercept(Freeze)).await?;
/// assert_eq!(client.call::<()>("ship", json!({})).await.unwrap_err().code(), Some("frozen"));
/// # Ok(()) }
/// ```
pub trait Interceptor: Send + Sync + 'static {
    /// Runs for each request once its arguments are valid, in the order of adding. An error refuses it.
    fn before(&self, _call: &Call) -> impl Future<Output = Result<(), ToolError>> + Send {
        async { Ok(()) }
    }

    /// Wraps the method, to set its task-locals. The first interceptor is the outermost.
    ///
    /// The only way to a `T` is to await `method`, so it runs exactly once. A panic after that, as when
    /// a commit fails, makes a write's outcome unknown. Around a blocking method, this runs on its thread.
    ///
    /// ```
    /// # use mcp_runtime::{App, Caller, mcp_api, testing::Client};
    /// # use serde_json::json;
    /// use mcp_runtime::{Call, Interceptor};
    /// # struct Account;
    /// # #[mcp_api(include_in_mcp)]
    /// # impl Account { #[mcp_tool(read_only)] async fn whoami() -> String { USER.get() } }
    ///
    /// tokio::task_local! {
    ///     static USER: String;
    /// }
    ///
    /// struct SetUser;
    ///
    /// impl Interceptor for SetUser {
    ///     async fn around<T: Send>(&self, call: &Call, method: impl Future<Output = T> + Send) -> T {
    ///         USER.scope(call.caller().subject().to_owned(), method).await
    ///     }
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let app = App::new("shop", "1.0.0").api(Account).intercept(SetUser);
    /// // The tool `whoami` returns `USER.get()`.
    /// let ada = Client::new(&app).await?.with_caller(Caller::new("ada"));
    /// assert_eq!(ada.call::<String>("whoami", json!({})).await?, "ada");
    /// # Ok(()) }
    /// ```
    fn around<T: Send>(
        &self,
        _call: &Call,
        method: impl Future<Output = T> + Send,
    ) -> impl Future<Output = T> + Send {
        method
    }

    /// Runs when the method has ended, in reverse order. For a write, even if the client has left.
    /// [`Outcome`] has an example.
    fn after(&self, _call: &Call, _outcome: &Outcome) -> impl Future<Output = ()> + Send {
        async {}
    }
}

/// How a method ended.
///
/// ```
/// # use mcp_runtime::{App, mcp_api, testing::Client};
/// # use serde_json::json;
/// use std::sync::mpsc::{Sender, channel};
///
/// use mcp_runtime::{Call, Interceptor, Outcome};
/// # struct Orders;
/// # #[mcp_api(include_in_mcp)]
/// # impl Orders { #[mcp_tool] fn ship() -> Result<(), String> { Err("out of stock".into()) } }
///
/// struct LogFailures(Sender<String>);
///
/// impl Interceptor for LogFailures {
///     async fn after(&self, call: &Call, outcome: &Outcome) {
///         if let Some(error) = outcome.error() {
///             self.0.send(format!("{}: {error}, after {:?}", call.method(), outcome.elapsed())).ok();
///         }
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// let (log, lines) = channel();
/// let client = Client::new(&App::new("shop", "1.0.0").api(Orders).intercept(LogFailures(log))).await?;
/// client.call::<()>("ship", json!({})).await.unwrap_err();
/// assert!(lines.try_recv()?.starts_with("Orders.ship: out of stock, after "));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(crate) error: Option<ToolError>,
    pub(crate) elapsed: Duration,
}

impl Outcome {
    /// Its error, a timeout or a panic; `None` if it succeeded.
    pub fn error(&self) -> Option<&ToolError> {
        self.error.as_ref()
    }

    /// How long it took.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

/// [`Interceptor`] as a trait object.
pub(crate) trait DynInterceptor: Send + Sync {
    fn before<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<(), ToolError>>;
    /// Whether it has an `around` of its own.
    fn wraps(&self) -> bool;
    fn around<'a>(&'a self, call: &'a Call, method: BoxFuture<'a, ()>) -> BoxFuture<'a, ()>;
    fn after<'a>(&'a self, call: &'a Call, outcome: &'a Outcome) -> BoxFuture<'a, ()>;
}

impl<T: Interceptor> DynInterceptor for T {
    fn before<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<(), ToolError>> {
        Box::pin(Interceptor::before(self, call))
    }

    /// The provided `around` returns the future that it is given, so any other type is the application's.
    /// The closure is never called; it only makes the compiler name the type.
    fn wraps(&self) -> bool {
        fn returned<I: 'static, R: 'static>(_: impl Fn(&'static I, &'static Call, Ready<()>) -> R) -> TypeId {
            TypeId::of::<R>()
        }
        returned(|own: &'static T, call, method| Interceptor::around(own, call, method))
            != TypeId::of::<Ready<()>>()
    }

    fn around<'a>(&'a self, call: &'a Call, method: BoxFuture<'a, ()>) -> BoxFuture<'a, ()> {
        Box::pin(async move { Interceptor::around(self, call, method).await })
    }

    fn after<'a>(&'a self, call: &'a Call, outcome: &'a Outcome) -> BoxFuture<'a, ()> {
        Box::pin(Interceptor::after(self, call, outcome))
    }
}
