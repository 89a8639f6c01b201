//! Which revision of the protocol a request speaks, and what its client can do.
//!
//! Up to 2025-11-25, a client says both once, in `initialize`. From 2026-07-28 there is no such
//! handshake, and every request says them in its `_meta`.

use rmcp::ErrorData;
use rmcp::model::{ErrorCode, ProtocolVersion};
use serde_json::json;

use super::capabilities::Capabilities;
use super::meta::{CAPABILITIES_KEY, Meta, VERSION_KEY};

/// A revision that this server speaks. Revisions are dates, so they are ordered as their texts are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Revision(&'static str);

impl Revision {
    /// It brought audio. The specification also has a server assume it where HTTP names no revision.
    pub(super) const V2025_03_26: Self = Self("2025-03-26");
    /// It brought links to resources.
    pub(super) const V2025_06_18: Self = Self("2025-06-18");
    /// It brought titled choices and lists of choices to forms.
    pub(super) const V2025_11_25: Self = Self("2025-11-25");
    pub(super) const V2026_07_28: Self = Self("2026-07-28");

    pub(super) fn named(name: &str) -> Option<Self> {
        ProtocolVersion::KNOWN_VERSIONS
            .iter()
            .map(ProtocolVersion::as_str)
            .find(|known| *known == name)
            .map(Self)
    }

    /// As [`named`](Self::named), with the error that tells a client which revisions it can use.
    pub(super) fn requested(name: &str) -> Result<Self, ErrorData> {
        Self::named(name).ok_or_else(|| {
            let data = json!({ "requested": name, "supported": ProtocolVersion::KNOWN_VERSIONS });
            ErrorData::new(
                ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
                "Unsupported protocol version",
                Some(data),
            )
        })
    }

    pub(super) fn name(self) -> &'static str {
        self.0
    }

    /// Whether each request stands alone, with no `initialize` before it and no request from the server.
    pub(super) fn is_stateless(self) -> bool {
        self >= Self::V2026_07_28
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct KnownClient {
    pub revision: Revision,
    pub capabilities: Capabilities,
}

impl KnownClient {
    /// The client of one request. What its `_meta` says comes before what is `known` from elsewhere.
    ///
    /// Fails if the request names a revision that we do not speak, or lacks what it has to say.
    pub(super) fn of(meta: &Meta, known: Option<Self>) -> Result<Self, ErrorData> {
        let requested = meta.version.as_deref().map(Revision::requested).transpose()?;
        let revision = requested.or(known.map(|known| known.revision));
        let inherited = known.filter(|_| !revision.is_some_and(Revision::is_stateless));
        match (revision, meta.capabilities.or(inherited.map(|known| known.capabilities))) {
            (Some(revision), Some(capabilities)) => Ok(Self { revision, capabilities }),
            (None, Some(_)) => Err(missing_meta(&[VERSION_KEY])),
            (Some(_), None) => Err(missing_meta(&[CAPABILITIES_KEY])),
            (None, None) => Err(missing_meta(&[VERSION_KEY, CAPABILITIES_KEY])),
        }
    }
}

pub(super) fn missing_meta(keys: &[&str]) -> ErrorData {
    let message = format!("request _meta is missing or has malformed required fields: {}", keys.join(", "));
    ErrorData::invalid_params(message, None)
}
