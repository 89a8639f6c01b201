//! Checks a request's `Mcp-` headers against its body.
//!
//! A proxy may route or authorise by these headers, so a body that says otherwise must not run. The
//! checks come in rmcp's order, so that a request with two mistakes gets the same error from both.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, HeaderValue};
use rmcp::ErrorData;

use super::session;
use crate::transport::mcp::client::{KnownClient, Revision};
use crate::transport::mcp::control::ControlRequest;
use crate::transport::mcp::request::UncheckedRequest;

const VERSION: &str = "mcp-protocol-version";
const METHOD: &str = "mcp-method";
const NAME: &str = "mcp-name";

/// The protocol's own headers of one request.
#[derive(Default)]
pub(super) struct McpHeaders<'a> {
    version: Sent<'a>,
    method: Sent<'a>,
    name: Sent<'a>,
    session: Sent<'a>,
}

/// The first value of a header, and whether there are more.
#[derive(Clone, Copy, Default)]
struct Sent<'a> {
    first: Option<&'a HeaderValue>,
    is_repeated: bool,
}

impl<'a> McpHeaders<'a> {
    pub(super) fn of(headers: &'a HeaderMap) -> Self {
        let mut found = Self::default();
        for (name, value) in headers {
            let sent = match name.as_str() {
                VERSION => &mut found.version,
                METHOD => &mut found.method,
                NAME => &mut found.name,
                session::HEADER => &mut found.session,
                _ => continue,
            };
            sent.is_repeated = sent.first.is_some();
            sent.first.get_or_insert(value);
        }
        found
    }

    pub(super) fn session(&self) -> Option<&'a HeaderValue> {
        self.session.first
    }

    /// The request's client. Fails if the headers are not valid, or do not agree with the body.
    pub(super) fn client(&self, request: &UncheckedRequest<'_>) -> Result<KnownClient, ErrorData> {
        let in_header = self.check(&request.method, request.name.as_deref())?;
        // The older revisions need not repeat the header in the body.
        if request.meta.version.as_deref().is_some_and(|in_body| Some(in_body) != in_header) {
            return Err(mismatch(VERSION, "the protocol version in `_meta`"));
        }
        let said_earlier = self.session().and_then(session::client);
        let assumed = said_earlier.map_or(Revision::V2025_03_26, |client| client.revision);
        let revision = in_header.map_or(Ok(assumed), Revision::requested)?;
        if revision.is_stateless() {
            return KnownClient::of(&request.meta, None);
        }
        // An older client declares its capabilities only in `initialize`.
        let capabilities = said_earlier.map(|client| client.capabilities).unwrap_or_default();
        Ok(KnownClient { revision, capabilities })
    }

    pub(super) fn check_notification(&self, method: &str) -> Result<(), ErrorData> {
        self.check(method, None)?.map(Revision::requested).transpose().map(drop)
    }

    /// The revision that the headers give a control request. `None` for an `initialize`, which proposes its own.
    pub(super) fn check_control(&self, request: &ControlRequest) -> Result<Option<Revision>, ErrorData> {
        let Some(proposed) = request.proposed_version() else {
            let in_header = self.check(request.method(), None)?;
            if request.version_in_meta().is_some_and(|in_body| Some(in_body.as_str()) != in_header) {
                return Err(mismatch(VERSION, "the protocol version in `_meta`"));
            }
            return in_header.map_or(Ok(Revision::V2025_03_26), Revision::requested).map(Some);
        };
        if self.version.text(VERSION)?.is_some_and(|in_header| in_header != proposed) {
            let message = format!("the header `{VERSION}` must be left out, or match `protocolVersion`");
            return Err(ErrorData::invalid_request(message, None));
        }
        // The handshake may leave out `Mcp-Method`, whichever revision it proposes.
        if self.method.first.is_some() {
            self.check(request.method(), None)?;
        }
        Ok(None)
    }

    /// The checks that requests and notifications share. Returns the revision that the headers name.
    fn check(&self, method: &str, name: Option<&str>) -> Result<Option<&'a str>, ErrorData> {
        let version = self.version.text(VERSION)?;
        if self.session.is_repeated {
            return Err(malformed(session::HEADER));
        }
        if version.is_some_and(|version| version >= Revision::V2026_07_28.name()) {
            if self.method.text(METHOD)? != Some(method) {
                return Err(mismatch(METHOD, "the message's `method`"));
            }
            if let Some(name) = name
                && !self.name.text(NAME)?.is_some_and(|header| is_encoding_of(header, name))
            {
                return Err(mismatch(NAME, "the `name`, `uri` or `taskId` in `params`"));
            }
        }
        Ok(version)
    }
}

impl<'a> Sent<'a> {
    /// Fails if the header is repeated or is not text.
    fn text(self, header: &str) -> Result<Option<&'a str>, ErrorData> {
        let Some(first) = self.first else { return Ok(None) };
        first.to_str().ok().filter(|_| !self.is_repeated).map(Some).ok_or_else(|| malformed(header))
    }
}

fn malformed(header: &str) -> ErrorData {
    ErrorData::header_mismatch(format!("the header `{header}` must be sent once, in ASCII"), None)
}

fn mismatch(header: &str, in_body: &str) -> ErrorData {
    ErrorData::header_mismatch(format!("the header `{header}` must be sent, and must match {in_body}"), None)
}

/// A text that a header cannot hold as it is comes as `=?base64?...?=`.
fn is_encoding_of(header: &str, text: &str) -> bool {
    match header.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => STANDARD.decode(encoded).is_ok_and(|decoded| decoded == text.as_bytes()),
        None => header == text,
    }
}
