//! The limits on how many calls run at once, and on how often a caller may call.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::api::caller::Caller;
use crate::call::failure::{Code, Failure};
use crate::config::limits::{Limits, Rate};
use crate::deployment::operation::Operation;
use crate::store::{Account, Store, naming};

/// How many blocking methods run at once in a process. It is half of Tokio's blocking pool, which
/// file access and DNS need too.
const THREADS: usize = 256;

/// How many requests with answers a caller may send for each call that its rate allows.
const ANSWERS_FOR_EACH_CALL: u64 = 100;

const AT_LIMIT: &str = "the server is at its limit";

static FREE_THREADS: Semaphore = Semaphore::const_new(THREADS);
/// For blocking calls that run or wait for a thread. They have this limit of their own so that they
/// cannot take all the permits that async calls need.
static BLOCKING_PERMITS: Semaphore = Semaphore::const_new(2 * THREADS);

/// The permits and the rates of one deployment.
pub(in crate::call) struct Limiter {
    /// Has a token for each permit. It is closed when the deployment shuts down.
    calls: TaskTracker,
    long_calls: LongCalls,
    /// Where rates are counted.
    store: Store,
}

/// How many `long_running` calls each caller has running. A caller with none has no entry.
type LongCalls = Arc<Mutex<HashMap<Account, usize>>>;

/// Held while a request passes the steps, and then by its method, even if nobody waits for that any more.
#[derive(Default)]
pub(in crate::call) struct Permit {
    /// `None` while the method waits for a person.
    call: Option<TaskTrackerToken>,
    blocking: Option<SemaphorePermit<'static>>,
    long_call: Option<(LongCalls, Account)>,
}

impl Limiter {
    pub(in crate::call) fn new(store: Store) -> Self {
        Self { calls: TaskTracker::new(), long_calls: LongCalls::default(), store }
    }

    pub(in crate::call) fn permit(&self, limits: &Limits) -> Result<Permit, Failure> {
        // The token is taken before the check, so that shutting down waits for any call that passes it.
        let call = self.calls.token();
        if self.calls.is_closed() {
            return Err(Failure::busy("the server is shutting down"));
        }
        if self.calls.len() > limits.concurrent_calls {
            return Err(Failure::busy(AT_LIMIT));
        }
        Ok(Permit { call: Some(call), blocking: None, long_call: None })
    }

    /// Counts a request against the deployment's rate. Those that come back with answers have a count of
    /// their own, so that a call uses up one call of the rate however much it asks.
    pub(in crate::call) async fn count_request(
        &self,
        rate: Rate,
        caller: &Caller,
        has_answers: bool,
    ) -> Result<(), Failure> {
        self.count(rate, "your calls", "", caller, has_answers).await
    }

    /// Counts a new call against the operation's own rate.
    pub(in crate::call) async fn count_call(
        &self,
        operation: &Operation,
        caller: &Caller,
    ) -> Result<(), Failure> {
        let Some(rate) = operation.policy.rate else { return Ok(()) };
        let what = if operation.is_tool() { "this tool" } else { operation.name() };
        self.count(rate, what, operation.selector(), caller, false).await
    }

    /// `what` names the rate to the agent, and `counted_for` in the store.
    async fn count(
        &self,
        rate: Rate,
        what: &str,
        counted_for: &str,
        caller: &Caller,
        has_answers: bool,
    ) -> Result<(), Failure> {
        let name = naming::owned_by(caller, &(counted_for, rate.window.as_secs(), has_answers));
        let count = self.store.count(format!("rate:{name}"), rate.window).await;
        if count.events > rate.calls.saturating_mul(if has_answers { ANSWERS_FOR_EACH_CALL } else { 1 }) {
            let message = format!("the limit for {what} is {rate}, so this request was refused");
            let retry_after = Some(Duration::from_secs(count.retry_seconds()));
            return Err(Failure { retry_after, ..Failure::refusal(Code::RateLimited, message) });
        }
        Ok(())
    }

    /// Extends a permit to what this operation's method needs: a thread if it blocks, and a share if it is long.
    pub(in crate::call) fn allow_method(
        &self,
        limits: &Limits,
        operation: &Operation,
        caller: &Caller,
        permit: &mut Permit,
    ) -> Result<(), Failure> {
        if operation.is_blocking() {
            permit.blocking = Some(BLOCKING_PERMITS.try_acquire().map_err(|_| Failure::busy(AT_LIMIT))?);
        }
        if operation.policy.long_running { self.allow_long_work(limits, caller, permit) } else { Ok(()) }
    }

    /// Long work can take an hour, and needs no connection. A caller may hold as many permits in that way as
    /// are still free. One caller alone then gets half of them, the next gets half of the rest, and so there
    /// is room for others' calls.
    fn allow_long_work(&self, limits: &Limits, caller: &Caller, permit: &mut Permit) -> Result<(), Failure> {
        let mut free = limits.concurrent_calls.saturating_sub(self.calls.len());
        if permit.blocking.is_some() {
            // Half of the blocking permits are for calls that only wait for a thread.
            free = free.min(BLOCKING_PERMITS.available_permits().saturating_sub(THREADS));
        }
        let owner = Account::new(caller, "long calls");
        let mut long_calls = self.long_calls.lock().unwrap_or_else(PoisonError::into_inner);
        let held = long_calls.entry(owner).or_default();
        if *held > free {
            return Err(Failure::refusal(
                Code::Busy,
                format_args!(
                    "you have {held} long-running calls, which is your share, and the tool did not run; \
                     call it again when one has ended, or cancel one"
                ),
            ));
        }
        *held += 1;
        permit.long_call = Some((self.long_calls.clone(), owner));
        Ok(())
    }

    /// Lets a method that has waited for a person count as running again. It is never refused, as the
    /// request that has brought the answer was admitted.
    pub(in crate::call) fn resume(&self, permit: &mut Permit) {
        permit.call = Some(self.calls.token());
    }

    pub(in crate::call) fn running(&self) -> usize {
        self.calls.len()
    }

    /// Gives no more permits, and waits until all have come back.
    pub(in crate::call) async fn close(&self) {
        self.calls.close();
        self.calls.wait().await;
    }
}

impl Permit {
    /// The method waits for a person, and meanwhile does not count as running.
    pub(in crate::call) fn suspend(&mut self) {
        self.call = None;
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let Some((long_calls, owner)) = &self.long_call else { return };
        let mut long_calls = long_calls.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(held @ 2..) = long_calls.remove(owner) {
            long_calls.insert(*owner, held - 1);
        }
    }
}

/// Waits until a blocking method may have a thread.
pub(in crate::call) async fn thread() -> Option<SemaphorePermit<'static>> {
    FREE_THREADS.acquire().await.ok()
}
