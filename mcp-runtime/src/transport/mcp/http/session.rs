//! The `Mcp-Session-Id` of an older client, which carries what that client said in `initialize`.
//!
//! Such a client repeats the id with each request, so nothing has to be stored for it, and it holds on
//! any replica and after a restart. It is no credential, and is not sealed: a client that changes it
//! says only what it could have said in `initialize`.
//!
//! It is `v1.REVISION.CAPABILITIES.RANDOM`. The capabilities are words joined by `+`, of which a
//! reader skips those that it does not know. The last part only makes each id unique.

use http::HeaderValue;

use crate::call::{Capability, CapabilitySet};
use crate::transport::mcp::capabilities::Capabilities;
use crate::transport::mcp::client::{KnownClient, Revision};

pub(super) const HEADER: &str = "mcp-session-id";

const VERSION: &str = "v1";

fn word(capability: Capability) -> &'static str {
    match capability {
        Capability::Forms => "forms",
        Capability::Links => "links",
        Capability::Sampling => "sampling",
        Capability::SamplingWithTools => "sampling-tools",
        Capability::SamplingWithContext => "sampling-context",
        Capability::Roots => "roots",
    }
}

pub(super) fn id(client: KnownClient) -> Option<HeaderValue> {
    let declared =
        Capability::ALL.into_iter().filter(|&capability| client.capabilities.inputs.has(capability));
    let words: Vec<&str> = declared.map(word).collect();
    let capabilities = if words.is_empty() { "none".to_owned() } else { words.join("+") };
    format!("{VERSION}.{}.{capabilities}.{}", client.revision.name(), ulid::Ulid::generate()).try_into().ok()
}

/// `None` if there is no id, or none that can be read. The request is then served as one without.
pub(super) fn client(id: &HeaderValue) -> Option<KnownClient> {
    let mut parts = id.to_str().ok()?.split('.');
    let (VERSION, revision, words) = (parts.next()?, parts.next()?, parts.next()?) else { return None };
    let revision = Revision::named(revision).filter(|revision| !revision.is_stateless())?;
    let words = words.as_bytes().split(|byte| *byte == b'+');
    let inputs = CapabilitySet::of(|capability| words.clone().any(|own| own == word(capability).as_bytes()));
    Some(KnownClient { revision, capabilities: Capabilities { inputs, tasks: false } })
}
