//! What makes two requests the same call: their arguments, and who has sent them.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use crate::api::context::Call;
use crate::arguments::Arguments;
use crate::deployment::operation::Operation;
use crate::schema::added::IDEMPOTENCY_KEY;
use crate::store::{Secret, naming};

/// Headers that differ between two requests of one user, by their beginning.
const VOLATILE_HEADERS: [&str; 7] =
    ["content-", "mcp-name", "trace", "x-request-id", "x-correlation-id", "x-amzn-trace-id", "x-b3-"];

/// A call's arguments. Their hashes are worked out when they are first needed, which for most calls is never.
pub(in crate::call) struct CallIdentity {
    pub arguments: Arguments,
    whole: OnceLock<Box<Hashes>>,
    without_key: OnceLock<Box<Hashes>>,
}

#[derive(Clone)]
pub(in crate::call) struct Hashes {
    /// Of what the agent has sent. Keys and polls compare this, so a reload does not make a repeat another call.
    pub sent: String,
    /// Of what the method gets. Approvals cover this.
    pub exact: String,
    /// The only one that release 0.1.0 has stored.
    pub portable: String,
    has_presets: bool,
    is_repaired: bool,
}

/// What a record says about a request.
#[derive(PartialEq, Eq)]
pub(super) enum Comparison {
    SameCall,
    OtherCall,
    /// An earlier release has stored it, and that release may have made other arguments of the same request.
    Unknown,
}

impl CallIdentity {
    pub(in crate::call) fn new(arguments: Arguments) -> Self {
        Self { arguments, whole: OnceLock::new(), without_key: OnceLock::new() }
    }

    pub(in crate::call) fn whole(&self, operation: &Operation) -> &Hashes {
        self.whole.get_or_init(|| Hashes::of(&self.arguments, operation).into())
    }

    pub(in crate::call) fn without_key(&self, operation: &Operation, call: &Call) -> &Hashes {
        if call.added.key.get().is_none() {
            return self.whole(operation);
        }
        self.without_key
            .get_or_init(|| Hashes::of(&self.arguments.without(IDEMPOTENCY_KEY), operation).into())
    }
}

impl Hashes {
    pub(super) fn of(arguments: &Arguments, operation: &Operation) -> Self {
        let given = arguments.fingerprint(&operation.input);
        let has_presets = !operation.presets.is_empty();
        let sent = if has_presets {
            arguments.as_sent().fingerprint(&operation.input).exact
        } else {
            given.exact.clone()
        };
        Self {
            sent,
            exact: given.exact,
            portable: given.portable,
            has_presets,
            is_repaired: arguments.is_repaired(),
        }
    }

    /// A record of release 0.2.0 has no `sent`, and one of 0.1.0 no `exact` either.
    pub(super) fn compare(&self, sent: Option<&str>, exact: Option<&str>, portable: &str) -> Comparison {
        let (is_same, is_sure) = match (sent, exact) {
            (Some(sent), _) => (sent == self.sent || exact == Some(&self.exact), true),
            (None, Some(exact)) => (exact == self.exact || exact == self.sent, !self.has_presets),
            (None, None) => (portable == self.portable, !self.has_presets && !self.is_repaired),
        };
        match (is_same, is_sure) {
            (true, _) => Comparison::SameCall,
            (false, true) => Comparison::OtherCall,
            (false, false) => Comparison::Unknown,
        }
    }
}

/// Tells users apart where the deployment does not, and all of them are one subject.
///
/// An application can still know its user from the request. If it has looked there, only a request with the
/// same headers may find the execution by its key or its arguments. What a host's middleware has put on a
/// request cannot be compared, so after a look at that, none may.
#[derive(Clone)]
pub(in crate::call) struct Senders {
    pub secret: Arc<Secret>,
    pub has_host: bool,
}

impl Senders {
    /// Who has sent this call.
    pub(super) fn of(&self, call: &Call) -> String {
        let is_steady = |name: &str| !VOLATILE_HEADERS.iter().any(|start| name.starts_with(start));
        let headers = call.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        let mut headers: Vec<_> = headers.filter(|(name, _)| is_steady(name)).collect();
        headers.sort_unstable();
        naming::secret_name(self.secret.bytes(), &call.caller, &headers)
    }

    /// The only sender who may find this call's execution. `None` if any may.
    pub(super) fn only(&self, call: &Call) -> Option<String> {
        let may_read = call.may_read_request.load(Ordering::Relaxed);
        if self.has_host && (may_read || call.has_read_extensions.load(Ordering::Relaxed)) {
            return Some("nobody".to_owned());
        }
        (may_read || call.has_read_headers.load(Ordering::Relaxed)).then(|| self.of(call))
    }
}
