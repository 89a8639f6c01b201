//! What an application provides to `#[mcp(inject)]` parameters.

use std::any::Any;
use std::ops::DerefMut;
use std::sync::Arc;

use super::{App, SendBuilder};
use crate::api::BoxError;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::erased::erase;
use crate::deployment::providers::{Provider, Transaction};

impl App {
    /// Lets methods inject this value, as `&T` or as a clone. An `Arc<T>` serves `&T` too, also for a `dyn Trait`.
    ///
    /// ```
    /// # use mcp_runtime::{App, mcp_api, mcp_tool, testing::Client};
    /// # use serde_json::json;
    /// struct Rates { vat: f64 }
    ///
    /// /// Adds the tax.
    /// #[mcp_tool(read_only)]
    /// async fn gross(#[mcp(inject)] rates: &Rates, net: f64) -> f64 {
    ///     net * (1.0 + rates.vat)
    /// }
    /// # #[mcp_api(include_in_mcp, functions(gross))] struct Prices;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// let app = App::new("shop", "1.0.0").api(Prices).provide(Rates { vat: 0.25 });
    /// assert_eq!(Client::new(&app).await?.call::<f64>("gross", json!({ "net": 8 })).await?, 10.0);
    /// # Ok(()) }
    /// ```
    pub fn provide<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.inner.registry.provide::<T>(Provider::Shared(Arc::new(value)));
        self
    }

    /// Lets methods inject a `T` that is made for each call, by value or by any reference. An error refuses the call.
    ///
    /// ```
    /// # use mcp_runtime::{App, Caller, mcp_api, testing::Client};
    /// # use serde_json::json;
    /// struct Tenant(String);
    /// # struct Account;
    /// # #[mcp_api(include_in_mcp)]
    /// # impl Account { #[mcp_tool] fn company(#[mcp(inject)] tenant: Tenant) -> String { tenant.0 } }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// let app = App::new("shop", "1.0.0").api(Account).provide_with(async |call| {
    ///     Ok(Tenant(call.caller().tenant().ok_or("sign in with your company's account")?.to_owned()))
    /// });
    ///
    /// // The tool `company` injects a `Tenant`, and returns its name.
    /// let ada = Client::new(&app).await?.with_caller(Caller::new("ada").with_tenant("acme"));
    /// assert_eq!(ada.call::<String>("company", json!({})).await?, "acme");
    /// # Ok(()) }
    /// ```
    pub fn provide_with<T: Send + 'static, Make>(mut self, make: Make) -> Self
    where
        Make: AsyncFnOnce(&Call) -> Result<T, ToolError> + Clone + Send + Sync + 'static,
        Make: for<'call> SendBuilder<'call, Result<T, ToolError>>,
    {
        self.inner.registry.provide::<T>(Provider::PerCall(Arc::new(move |call| {
            let value = make.clone().start(call);
            Box::pin(async { value.await.map(erase) })
        })));
        self
    }

    /// Lets methods inject a transaction, as `&T` or `&mut T`.
    ///
    /// It begins just before the method, and commits if that returns `Ok` and is no dry run. Otherwise it is
    /// dropped, which must roll it back. A failed commit makes the outcome of a write unknown.
    ///
    /// ```
    /// # use mcp_runtime::{App, mcp_api, mcp_tool, testing::Client};
    /// # use serde_json::json;
    /// # use std::{io, sync::Mutex};
    /// # static ROWS: Mutex<Vec<i32>> = Mutex::new(Vec::new());
    /// # #[derive(Clone, Copy)] struct Database;
    /// # struct Transaction(Vec<i32>);
    /// # impl Database {
    /// #     async fn begin(&self) -> io::Result<Transaction> { Ok(Transaction(Vec::new())) }
    /// #     fn rows(&self) -> Vec<i32> { ROWS.lock().unwrap().clone() }
    /// # }
    /// # impl Transaction {
    /// #     fn insert(&mut self, row: i32) { self.0.push(row) }
    /// #     async fn commit(self) -> io::Result<()> { Ok(ROWS.lock().unwrap().extend(self.0)) }
    /// # }
    /// #[mcp_tool]
    /// async fn pay(#[mcp(inject)] tx: &mut Transaction, cents: i32) -> Result<(), String> {
    ///     tx.insert(cents);
    ///     if cents > 0 { Ok(()) } else { Err("the amount must be positive".into()) }
    /// }
    /// # #[mcp_api(include_in_mcp, functions(pay))] struct Payments;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let db = Database;
    /// # let app = App::new("shop", "1.0.0").api(Payments);
    /// let app = app.transaction(async move |_| db.begin().await, async |tx| tx.commit().await);
    /// let client = Client::new(&app).await?;
    /// client.call::<()>("pay", json!({ "cents": 350 })).await?;
    /// client.call::<()>("pay", json!({ "cents": -1 })).await.unwrap_err();
    /// assert_eq!(db.rows(), [350]);
    /// # Ok(()) }
    /// ```
    pub fn transaction<T: Send + 'static, Begin, BeginError, Committed, CommitError>(
        mut self,
        begin: Begin,
        commit: impl FnOnce(T) -> Committed + Clone + Send + Sync + 'static,
    ) -> Self
    where
        Begin: AsyncFnOnce(&Call) -> Result<T, BeginError> + Clone + Send + Sync + 'static,
        Begin: for<'call> SendBuilder<'call, Result<T, BeginError>>,
        BeginError: Into<BoxError> + 'static,
        Committed: Future<Output = Result<(), CommitError>> + Send + 'static,
        CommitError: Into<BoxError>,
    {
        self.inner.registry.provide::<T>(Provider::Transaction(erased(begin, commit)));
        self
    }

    /// As [`transaction`](Self::transaction), and it also serves what the transaction dereferences to. That is
    /// the `&mut PgConnection` which functions take with sqlx.
    ///
    /// ```
    /// # use mcp_runtime::{App, mcp_api, mcp_tool, testing::Client};
    /// # use serde_json::json;
    /// # use std::{io, sync::Mutex};
    /// # static ROWS: Mutex<Vec<i32>> = Mutex::new(Vec::new());
    /// # #[derive(Clone, Copy)] struct Database;
    /// # struct Connection(Vec<i32>);
    /// # impl Database {
    /// #     async fn begin(&self) -> io::Result<Box<Connection>> { Ok(Box::new(Connection(Vec::new()))) }
    /// #     fn rows(&self) -> Vec<i32> { ROWS.lock().unwrap().clone() }
    /// # }
    /// # impl Connection {
    /// #     fn insert(&mut self, row: i32) { self.0.push(row) }
    /// #     async fn commit(self: Box<Self>) -> io::Result<()> { Ok(ROWS.lock().unwrap().extend(self.0)) }
    /// # }
    /// #[mcp_tool]
    /// async fn pay(#[mcp(inject)] connection: &mut Connection, cents: i32) {
    ///     connection.insert(cents);
    /// }
    /// # #[mcp_api(include_in_mcp, functions(pay))] struct Payments;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let db = Database;
    /// # let app = App::new("shop", "1.0.0").api(Payments);
    /// // What `begin` returns dereferences to a `Connection`.
    /// let app = app.transaction_deref(async move |_| db.begin().await, async |tx| tx.commit().await);
    /// Client::new(&app).await?.call::<()>("pay", json!({ "cents": 350 })).await?;
    /// assert_eq!(db.rows(), [350]);
    /// # Ok(()) }
    /// ```
    pub fn transaction_deref<T, Begin, BeginError, Committed, CommitError>(
        mut self,
        begin: Begin,
        commit: impl FnOnce(T) -> Committed + Clone + Send + Sync + 'static,
    ) -> Self
    where
        T: DerefMut<Target: Sized> + Send + 'static,
        Begin: AsyncFnOnce(&Call) -> Result<T, BeginError> + Clone + Send + Sync + 'static,
        Begin: for<'call> SendBuilder<'call, Result<T, BeginError>>,
        BeginError: Into<BoxError> + 'static,
        Committed: Future<Output = Result<(), CommitError>> + Send + 'static,
        CommitError: Into<BoxError>,
    {
        let whole = erased(begin, commit);
        let target = Transaction {
            view: |value| Some(&**value.downcast_ref::<T>()? as &dyn Any),
            view_mut: |value| Some(&mut **value.downcast_mut::<T>()? as &mut dyn Any),
            ..whole.clone()
        };
        self.inner.registry.provide::<T>(Provider::Transaction(whole));
        self.inner.registry.provide::<T::Target>(Provider::Transaction(target));
        self
    }
}

fn erased<T: Send + 'static, BeginError: Into<BoxError> + 'static, Committed, CommitError: Into<BoxError>>(
    begin: impl for<'call> SendBuilder<'call, Result<T, BeginError>> + Clone + Send + Sync + 'static,
    commit: impl FnOnce(T) -> Committed + Clone + Send + Sync + 'static,
) -> Transaction
where
    Committed: Future<Output = Result<(), CommitError>> + Send + 'static,
{
    // A database's error is hidden. A `ToolError` is the application's own word to the agent.
    let refusal = |error: BeginError| error.into().downcast().map_or_else(ToolError::internal, |own| *own);
    Transaction {
        begin: Arc::new(move |call| {
            let started = begin.clone().start(call);
            Box::pin(async move { started.await.map(erase).map_err(refusal) })
        }),
        commit: Arc::new(move |value| {
            let commit = commit.clone();
            Box::pin(async move {
                let value = value.downcast().map_err(|_| "the transaction is of another type")?;
                commit(*value).await.map_err(Into::into)
            })
        }),
        view: |value| Some(value),
        view_mut: |value| Some(value),
    }
}
