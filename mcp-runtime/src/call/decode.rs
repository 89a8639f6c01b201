//! The decode step: has `arguments/` make the parameters' values, and turns what it refuses into a failure.
//!
//! Most arguments take microseconds, and are decoded on the worker. Those that can take long go to a
//! blocking thread, so that the worker's other calls do not wait for them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::admit::of_decoded;
use super::caught::unwinding;
use super::failure::{Failure, Ran};
use super::request::Request;
use crate::api::caller::Caller;
use crate::arguments::presets::{bound_values, decode_with_presets};
use crate::arguments::{self, Decoded, guarded};
use crate::deployment::operation::Operation;
use crate::json::JsonText;
use crate::store::Account;

/// The most bytes of arguments that are decoded on a worker.
const MAX_ON_WORKER: usize = 256 * 1024;
/// The same where serde buffers values, which takes ten times as long.
const MAX_BUFFERED_ON_WORKER: usize = 16 * 1024;

/// How many calls of one caller may wait for a slot or hold one. It is a quarter of the calls that a
/// deployment runs at once by default, which leaves room even where callers are not told apart.
const MAX_QUEUED: usize = 256;

/// One slot for each core. They bound the memory of the process, so all its deployments share them.
static SLOTS: LazyLock<DecodeSlots> =
    LazyLock::new(|| DecodeSlots::new(std::thread::available_parallelism().map_or(1, usize::from)));

/// The memory of the values that are being decoded in those slots, in MiB. One call can have all of it.
const DECODING_BUDGET: u32 = 256;
static DECODING_MEMORY: Semaphore = Semaphore::const_new(DECODING_BUDGET as usize);

/// `ignored` has the top-level keys to drop, unless the operation takes them.
pub(super) async fn decode(
    operation: &Arc<Operation>,
    ignored: &[String],
    request: &Request,
) -> Result<Decoded, Failure> {
    let size = request.arguments.as_ref().map_or(0, |sent| sent.get().len());
    let shapes = &operation.input.shapes;
    let most = if shapes.has_buffers { MAX_BUFFERED_ON_WORKER } else { MAX_ON_WORKER };
    // Where untagged enums nest, a few hundred bytes can use up the limit on steps.
    if size <= most && !shapes.has_nested_tries {
        return decode_here(operation, ignored, request.arguments.as_ref(), &request.caller);
    }
    Box::pin(decode_off_worker(operation, ignored, request)).await
}

async fn decode_off_worker(
    operation: &Arc<Operation>,
    ignored: &[String],
    request: &Request,
) -> Result<Decoded, Failure> {
    let Some(slot) = SLOTS.take(&request.caller).await else {
        return Err(Failure::busy("too many of your calls wait to be decoded"));
    };
    let bytes = request.arguments.as_ref().map_or(0, |sent| of_decoded(&operation.input.shapes, sent.get()));
    let memory = DECODING_MEMORY
        .acquire_many(u32::try_from(bytes >> 20).unwrap_or(u32::MAX).min(DECODING_BUDGET))
        .await;
    let operation = operation.clone();
    let ignored = ignored.to_vec();
    let sent = request.arguments.clone();
    let caller = request.caller.clone();
    let span = tracing::Span::current();
    let decoding = tokio::task::spawn_blocking(move || {
        // The thread goes on if the client leaves, so it is the thread that holds the slot.
        let _held = (slot, memory);
        span.in_scope(|| decode_here(&operation, &ignored, sent.as_ref(), &caller))
    });
    decoding
        .await
        .map_err(|_| Failure::hidden("the runtime shut down before the arguments were decoded", Ran::No))?
}

fn decode_here(
    operation: &Operation,
    ignored: &[String],
    sent: Option<&JsonText>,
    caller: &Caller,
) -> Result<Decoded, Failure> {
    let Operation { input, presets, guarded_keys, .. } = operation;
    let kind = operation.id.kind;
    let decode = || {
        let invalid = |errors| Failure::invalid_arguments(kind, errors);
        let decoded = if presets.is_empty() {
            arguments::decode(input, ignored, sent)
        } else {
            let bound =
                bound_values(input, presets, caller).map_err(|part| Failure::missing_claim(kind, part))?;
            decode_with_presets(input, presets, &bound, ignored, sent)
        };
        if let (Ok(decoded), [_, ..]) = (&decoded, &guarded_keys[..]) {
            guarded::refuse(&decoded.arguments, presets, guarded_keys).map_err(invalid)?;
        }
        decoded.map_err(invalid)
    };
    // Decoding runs the application's `Deserialize` and `validate`, which can panic.
    unwinding(decode).map_err(|panic| Failure::of_application(&panic, Ran::No))?
}

/// Bounds how many arguments are decoded off the workers at once. One caller gets at most half of the slots.
struct DecodeSlots {
    all: Arc<Semaphore>,
    share: usize,
    /// Each call that waits or decodes holds its caller's share, so a share's references count those calls.
    shares: Mutex<HashMap<Account, Weak<Semaphore>>>,
}

impl DecodeSlots {
    fn new(count: usize) -> Self {
        let count = count.max(2);
        Self { all: Arc::new(Semaphore::new(count)), share: count / 2, shares: Mutex::default() }
    }

    /// Waits for a slot, which is held until it is dropped. `None` if the caller's queue is full.
    async fn take(&self, caller: &Caller) -> Option<impl Send + use<>> {
        let own = self.share_of(caller)?.acquire_owned().await.ok()?;
        Some((own, self.all.clone().acquire_owned().await.ok()?))
    }

    fn share_of(&self, caller: &Caller) -> Option<Arc<Semaphore>> {
        let mut shares = self.shares.lock();
        shares.retain(|_, share| share.strong_count() > 0);
        let known = shares.entry(Account::new(caller, "decoding")).or_default();
        if known.strong_count() >= MAX_QUEUED {
            return None;
        }
        let share = known.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(self.share)));
        *known = Arc::downgrade(&share);
        Some(share)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn one_callers_queue_does_not_hold_up_another_caller() {
        let slots = DecodeSlots::new(2);
        let greedy = Caller::new("greedy");
        let held = slots.take(&greedy).await;
        let mut waiting = Box::pin(slots.take(&greedy));
        assert!((&mut waiting).now_or_never().is_none());
        assert!(slots.take(&Caller::new("other")).now_or_never().flatten().is_some());
        drop(held);
        assert!(waiting.await.is_some());
    }

    #[tokio::test]
    async fn no_more_are_decoded_at_once_than_there_are_slots() {
        let slots = DecodeSlots::new(2);
        let _held = [slots.take(&Caller::new("a")).await, slots.take(&Caller::new("b")).await];
        assert!(slots.take(&Caller::new("c")).now_or_never().is_none());
    }

    #[test]
    fn a_callers_queue_is_bounded() {
        let slots = DecodeSlots::new(2);
        let greedy = Caller::new("greedy");
        let mut queue: Vec<_> = std::iter::from_fn(|| slots.share_of(&greedy)).take(2 * MAX_QUEUED).collect();
        assert_eq!(queue.len(), MAX_QUEUED);
        queue.pop();
        assert!(slots.share_of(&greedy).is_some());
    }
}
