//! The signal that a call is no longer wanted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

/// Tells a method that nobody waits for it any more: the client left, or time ran out.
///
/// ```
/// use mcp_runtime::{Cancellation, mcp_tool};
///
/// /// Counts rows for as long as somebody waits.
/// #[mcp_tool(read_only)]
/// fn count(#[mcp(inject)] cancellation: &Cancellation) -> usize {
///     (0..1000).take_while(|_| !cancellation.is_cancelled()).count()
/// }
///
/// # fn main() {
/// let cancellation = Cancellation::new();
/// cancellation.cancel();
/// assert_eq!(count(&cancellation), 0);
/// # }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<Signal>);

/// Every call has one, and tokio-util's token would take a lock for each clone and each drop.
#[derive(Debug, Default)]
struct Signal {
    has_fired: AtomicBool,
    waiters: Notify,
}

impl Cancellation {
    /// A signal that has not fired, for direct calls.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fires the signal, here and in every clone.
    pub fn cancel(&self) {
        self.0.has_fired.store(true, Ordering::SeqCst);
        self.0.waiters.notify_waiters();
    }

    /// Whether the signal has fired.
    pub fn is_cancelled(&self) -> bool {
        self.0.has_fired.load(Ordering::SeqCst)
    }

    /// Fires the signal when the guard is dropped.
    #[cfg(feature = "server")]
    pub(crate) fn drop_guard(&self) -> CancelOnDrop {
        CancelOnDrop(Some(self.clone()))
    }

    /// Waits for the signal.
    ///
    /// ```
    /// # #[tokio::main] async fn main() {
    /// # let slow_search = std::future::pending::<u32>;
    /// let cancellation = mcp_runtime::Cancellation::new();
    /// cancellation.cancel();
    /// let found = tokio::select! {
    ///     found = slow_search() => Some(found),
    ///     () = cancellation.cancelled() => None,
    /// };
    /// assert_eq!(found, None);
    /// # }
    /// ```
    pub async fn cancelled(&self) {
        // It counts as a waiter from here on, so no signal can fall between the look and the wait.
        let fired = self.0.waiters.notified();
        if !self.is_cancelled() {
            fired.await;
        }
    }
}

#[cfg(feature = "server")]
pub(crate) struct CancelOnDrop(Option<Cancellation>);

#[cfg(feature = "server")]
impl CancelOnDrop {
    pub(crate) fn disarm(mut self) {
        self.0 = None;
    }
}

#[cfg(feature = "server")]
impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(Cancellation::cancel);
    }
}
