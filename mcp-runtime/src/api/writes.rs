//! What an agent can say about a write, besides its arguments: that it is a preview, and its key.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

/// Whether this run must change nothing. Injecting it adds the argument `dry_run`.
///
/// ```
/// use mcp_runtime::DryRun;
///
/// fn clear(drafts: &mut Vec<String>, dry_run: DryRun) -> usize {
///     let count = drafts.len();
///     if !dry_run.is_requested() {
///         drafts.clear();
///     }
///     count
/// }
///
/// let mut drafts = vec!["Dear Ann".to_owned()];
/// assert_eq!(clear(&mut drafts, DryRun::new(true)), 1);
/// assert_eq!(drafts.len(), 1);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DryRun {
    is_requested: bool,
    /// The number of an [`ApprovedPreview`]. The value itself would keep this type from being `Copy`.
    approved: Option<u64>,
}

impl DryRun {
    /// For direct calls.
    pub fn new(requested: bool) -> Self {
        Self { is_requested: requested, approved: None }
    }

    /// When true, the method must change nothing.
    pub fn is_requested(self) -> bool {
        self.is_requested
    }

    /// In the write of a tool with `preview`: the dry run's result that the person has approved, as the
    /// object that an agent would get. `None` if nobody was asked, and once the method has returned.
    ///
    /// ```
    /// # use mcp_runtime::{App, mcp_api, testing::Client};
    /// # use serde_json::json;
    /// # use mcp_runtime::{DryRun, mcp_tool};
    /// # fn count_drafts() -> u32 { 3 }
    /// # fn delete_drafts() {}
    /// #[mcp_tool(confirm = "Delete {preview} drafts?", preview)]
    /// fn purge(#[mcp(inject)] dry_run: DryRun) -> Result<u32, String> {
    ///     let count = count_drafts();
    ///     if !dry_run.is_requested() {
    ///         if dry_run.approved_preview() != Some(json!({ "result": count })) {
    ///             return Err("the drafts have changed since the approval".into());
    ///         }
    ///         delete_drafts();
    ///     }
    ///     Ok(count)
    /// }
    /// # #[mcp_api(include_in_mcp, functions(purge))] struct Drafts;
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// # let client = Client::new(&App::new("mail", "1.0.0").api(Drafts)).await?;
    /// assert_eq!(client.with_answers([true]).call::<u32>("purge", json!({})).await?, 3);
    /// # Ok(()) }
    /// ```
    pub fn approved_preview(self) -> Option<Value> {
        previews().get(&self.approved?).cloned()
    }
}

/// Keeps a result for [`DryRun::approved_preview`] until it is dropped.
pub(crate) struct ApprovedPreview(u64);

/// There is one for each such write that is running.
fn previews() -> MutexGuard<'static, BTreeMap<u64, Value>> {
    static PREVIEWS: Mutex<BTreeMap<u64, Value>> = Mutex::new(BTreeMap::new());
    PREVIEWS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ApprovedPreview {
    pub(crate) fn new(result: Value) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        previews().insert(number, result);
        Self(number)
    }

    pub(crate) fn for_the_write(&self) -> DryRun {
        DryRun { is_requested: false, approved: Some(self.0) }
    }
}

impl Drop for ApprovedPreview {
    fn drop(&mut self) {
        previews().remove(&self.0);
    }
}

/// The key that the agent gave this write.
///
/// ```
/// # use mcp_runtime::{App, Caller, mcp_api, testing::Client};
/// # use serde_json::json;
/// use mcp_runtime::{IdempotencyKey, mcp_tool};
/// # fn charge_card(_: u32, key: Option<&str>) -> String { format!("receipt {}", key.unwrap()) }
///
/// /// Charges the card, through a payment service that gives one receipt for each key.
/// #[mcp_tool]
/// fn pay(cents: u32, #[mcp(inject)] key: &IdempotencyKey) -> String {
///     charge_card(cents, key.namespaced())
/// }
/// # #[mcp_api(include_in_mcp, functions(pay))] struct Payments;
///
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// # let folder = tempfile::tempdir()?;
/// # let config = folder.path().join("mcp.toml");
/// # std::fs::write(&config, "deployments.shop = { apis = ['*'], idempotency = 'required' }")?;
/// # let client = Client::load(&App::new("shop", "1.0.0").api(Payments), &config, "shop").await?;
/// // Two callers choose the same key, and each gets a receipt of their own.
/// let order = json!({ "cents": 350, "idempotency_key": "order-7" });
/// let ada: String = client.with_caller(Caller::new("ada")).call("pay", &order).await?;
/// let bob: String = client.with_caller(Caller::new("bob")).call("pay", &order).await?;
/// assert_ne!(ada, bob);
///
/// // A direct call has no namespace.
/// let key = IdempotencyKey::new("order-7");
/// assert_eq!((key.get(), key.namespaced()), (Some("order-7"), Some("order-7")));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default, Eq)]
pub struct IdempotencyKey {
    sent: Option<String>,
    pub(crate) namespaced: Option<String>,
}

impl IdempotencyKey {
    /// For direct calls; `IdempotencyKey::default()` is a call without a key.
    pub fn new(key: impl Into<String>) -> Self {
        Self { sent: Some(key.into()), namespaced: None }
    }

    /// The key as the agent wrote it, if the call has one.
    pub fn get(&self) -> Option<&str> {
        self.sent.as_deref()
    }

    /// The key to pass on to another service. No other caller, method or deployment arrives at it, whatever key
    /// its agent chooses.
    pub fn namespaced(&self) -> Option<&str> {
        self.namespaced.as_deref().or(self.get())
    }
}

impl PartialEq for IdempotencyKey {
    fn eq(&self, other: &Self) -> bool {
        self.sent == other.sent
    }
}
