//! The limits on how many calls run at once, and on how often a caller may call.

use std::sync::LazyLock;
use std::time::Duration;

use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::memory::{self, MemoryPermit};
use crate::api::caller::Caller;
use crate::call::failure::{Code, Failure};
use crate::call::request::{Credential, Request};
use crate::config::deployment::DeploymentConfig;
use crate::config::limits::{Limits, Rate};
use crate::deployment::operation::Operation;
use crate::shares::{Pool, PoolPermit, PoolUser};
use crate::store::{Store, naming};

/// How many requests with answers a caller may send for each call that its rate allows.
const ANSWERS_FOR_EACH_CALL: u64 = 100;

/// The blocking methods that run in a process. This is half of Tokio's blocking pool, which file access and DNS need too.
static THREADS: LazyLock<Pool> = LazyLock::new(|| Pool::new(256));
/// Those of them that are `long_running`. They can keep a thread for an hour, so they get only half.
static LONG_THREADS: LazyLock<Pool> = LazyLock::new(|| Pool::new(128));
/// The blocking calls that run or wait for a thread. They have this limit of their own so that they
/// cannot take all the permits that async calls need.
static BLOCKING_CALLS: LazyLock<Pool> = LazyLock::new(|| Pool::new(1024));

/// The permits and the rates of one deployment.
pub(in crate::call) struct Limiter {
    /// The deployment, in the pools of the process.
    holder: PoolUser,
    /// Has a token for each permit. It is closed when the deployment shuts down.
    calls: TaskTracker,
    /// The same permits, by caller, where callers are told apart.
    shares: Pool,
    /// Long work can take an hour, and needs no connection. So it can have only half of the permits.
    long_calls: Pool,
    /// Where rates are counted.
    store: Store,
}

/// Held while a request passes the steps, and then by its method, even if nobody waits for that any more.
pub(in crate::call) struct Permit {
    holder: PoolUser,
    /// Both are `None` while the method waits for a person.
    call: Option<TaskTrackerToken>,
    share: Option<PoolPermit>,
    memory: MemoryPermit,
    /// What a blocking or a long method needs besides.
    extras: Vec<PoolPermit>,
}

impl Limiter {
    pub(in crate::call) fn new(store: Store) -> Self {
        Self {
            holder: PoolUser::new_deployment(),
            calls: TaskTracker::new(),
            shares: Pool::default(),
            long_calls: Pool::default(),
            store,
        }
    }

    pub(in crate::call) fn holder(&self, config: &DeploymentConfig, caller: &Caller) -> PoolUser {
        if config.access.auth.identifies() { self.holder.with_caller(caller) } else { self.holder }
    }

    /// A permit that counts for nothing, for a part of a call that has one.
    pub(in crate::call) fn empty_permit(&self, config: &DeploymentConfig, request: &Request) -> Permit {
        let holder = match request.credential {
            // It is the only caller of its process.
            Credential::DefaultCaller => self.holder,
            Credential::Http(_) | Credential::Given => self.holder(config, &request.caller),
        };
        Permit { holder, call: None, share: None, memory: MemoryPermit::new(holder), extras: Vec::new() }
    }

    pub(in crate::call) fn permit(
        &self,
        config: &DeploymentConfig,
        request: &Request,
    ) -> Result<Permit, Failure> {
        let limit = config.limits.concurrent_calls;
        let mut permit = self.empty_permit(config, request);
        // The token is taken before the check, so that shutting down waits for any call that passes it.
        permit.call = Some(self.calls.token());
        if self.calls.is_closed() {
            return Err(Failure::busy("the server is shutting down"));
        }
        if permit.holder.is_one_caller() {
            let share = self.shares.resize(limit).take(permit.holder.within_deployment());
            permit.share = Some(share.ok_or_else(|| Failure::busy("you have your share of running calls"))?);
        } else if self.calls.len() > limit {
            return Err(Failure::busy("the server is at its limit"));
        }
        permit.hold(request.arguments.as_ref().map_or(0, |sent| sent.get().len()))?;
        Ok(permit)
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
        permit: &mut Permit,
    ) -> Result<(), Failure> {
        let holder = permit.holder;
        if operation.is_blocking() {
            let thread = BLOCKING_CALLS.take(holder);
            permit.extras.push(thread.ok_or_else(|| Failure::busy("too many calls wait for a thread"))?);
        }
        if operation.policy.long_running {
            let has_share = || {
                let message = "you have your share of long-running calls, and the tool did not run; \
                               call it again when one has ended, or cancel one";
                Failure::refusal(Code::Busy, message)
            };
            let long_calls = self.long_calls.resize(limits.concurrent_calls.div_ceil(2));
            permit.extras.push(long_calls.take(holder.within_deployment()).ok_or_else(has_share)?);
            if operation.is_blocking() {
                permit.extras.push(LONG_THREADS.take(holder).ok_or_else(has_share)?);
            }
        }
        Ok(())
    }

    /// Lets a method that has waited for a person count as running again. It is never refused, as the
    /// request that has brought the answer was admitted.
    pub(in crate::call) fn resume(&self, permit: &mut Permit) {
        permit.call = Some(self.calls.token());
        let holder = permit.holder;
        permit.share = holder.is_one_caller().then(|| self.shares.take_anyway(holder.within_deployment()));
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
        self.share = None;
    }

    /// Counts the values that the method gets, for as long as it may have them.
    pub(in crate::call) fn hold_decoded(
        &mut self,
        operation: &Operation,
        arguments: &str,
    ) -> Result<(), Failure> {
        self.hold(memory::of_decoded(&operation.input.shapes, arguments))
    }

    fn hold(&mut self, bytes: usize) -> Result<(), Failure> {
        if self.memory.allows(bytes) {
            Ok(())
        } else {
            Err(Failure::busy("too many large requests are under way"))
        }
    }

    /// Waits until a blocking method may have a thread.
    pub(in crate::call) async fn thread(&self) -> Option<PoolPermit> {
        THREADS.wait(self.holder).await
    }
}
