//! What the audit log says about one call. Users' programs read this format.

use serde::Serialize;
use serde_json::value::RawValue;

use crate::api::caller::Caller;
use crate::schema::Map;

/// The version of the format, which every line states.
pub(crate) const VERSION: u32 = 1;

/// One line of the log. The book's page on operations describes each member.
#[derive(Serialize)]
pub(crate) struct Line<'a> {
    pub version: u32,
    /// When the call ended.
    pub time: jiff::Timestamp,
    pub deployment: &'a str,
    pub caller: Who<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'a str>,
    pub tool: &'a str,
    pub arguments: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<&'a RawValue>,
    pub outcome: &'a str,
    pub code: Option<&'a str>,
    pub duration_ms: f64,
    pub reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<&'a ApprovalNote>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<&'a Map>,
}

/// Which request for approval a call or a decision belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
pub(crate) struct ApprovalNote {
    pub id: String,
    /// The approver's subject.
    pub decided_by: Option<String>,
    /// It is a member of the line itself.
    #[serde(skip_serializing)]
    pub question: Option<String>,
}

/// The caller, without its scopes and claims.
#[derive(Serialize)]
pub(crate) struct Who<'a> {
    pub subject: &'a str,
    pub tenant: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<&'a str>,
}

impl<'a> From<&'a Caller> for Who<'a> {
    fn from(caller: &'a Caller) -> Self {
        Self { subject: caller.subject(), tenant: caller.tenant(), client: caller.client() }
    }
}
