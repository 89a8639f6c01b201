//! A request for approval, as the store holds it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::form::PageForm;
use super::outcome::CallOutcome;
use crate::api::caller::Caller;
use crate::arguments::ShownArgument;
use crate::audit::ApprovalNote;
use crate::call::failure::{Code, Failure};
use crate::call::question::Approval;
use crate::legible::without_needless_escapes;
use crate::schema::Map;
use crate::store::naming::SECRET_NAME_LENGTH;
use crate::text::listed;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ApprovalRequest {
    /// The name of its call, and then a random part. So a link to an earlier request for the same call
    /// cannot decide this one.
    pub id: String,
    pub tool: String,
    pub question: String,
    /// The question for the page, which refers to the long values that it shows below.
    #[serde(default)]
    pub headline: Option<String>,
    /// Long ones are cut here. The request's details have them whole.
    pub arguments: Vec<ShownArgument>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview: Option<ShownPreview>,
    /// What the tool has hidden when it asked.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub hidden: BTreeSet<String>,
    /// Present if a form is to be filled in. The yes to it comes with the `answer`.
    #[serde(default)]
    pub form: Option<Box<PageForm>>,
    #[serde(default)]
    pub answer: Option<Map>,
    /// Who asks.
    pub subject: String,
    pub tenant: Option<String>,
    pub asked: Timestamp,
    pub expires: Timestamp,
    pub status: ApprovalStatus,
    pub decided_by: Option<String>,
    #[serde(default)]
    pub decided: Option<Timestamp>,
    /// What people know the two subjects as.
    #[serde(default)]
    pub asker_name: Option<String>,
    #[serde(default)]
    pub decider_name: Option<String>,
    /// How long it is kept after it `expires`.
    #[serde(default)]
    pub keep: Duration,
    /// How many requests under the same name have been used just before this one.
    #[serde(rename = "earlier_runs")]
    pub earlier_uses: u32,
    /// How many of those were a form that one call has asked again.
    #[serde(default)]
    pub asked_again: u32,
    #[serde(default)]
    pub is_dry_run: bool,
    /// Whether the subject that asks may also decide, with another credential.
    pub is_open_to_its_subject: bool,
    /// The name of its call under any idempotency key. Release 0.2.0 has stored none.
    #[serde(default)]
    pub action_name: Option<String>,
    /// The id of the execution whose method asks. `None` for a declared confirmation.
    #[serde(default)]
    pub execution: Option<String>,
    /// The name of its call as the agent has sent it. A later request under this name replaces this one.
    #[serde(default)]
    pub repeat_name: Option<String>,
    /// Of a used one, unless release 0.2.0 has used it.
    #[serde(skip)]
    pub outcome: Option<CallOutcome>,
    #[serde(skip)]
    pub replaced_by: Option<String>,
}

/// The result of the dry run, which an approval covers.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ShownPreview {
    /// JSON, with a note in brackets if it is cut.
    pub result: String,
    pub digest: PreviewDigest,
}

/// Enough of a preview to tell whether the next one differs, and where.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PreviewDigest {
    pub whole: String,
    pub properties: BTreeMap<String, String>,
    /// Whether it is shown because an approved one had changed.
    pub has_changed: bool,
}

impl PreviewDigest {
    /// Compares this with the preview that was approved. It fails if that one had changed too.
    pub(in crate::call) fn is_unchanged(&mut self, approved: Option<&Self>) -> Result<bool, Failure> {
        let Some(approved) = approved else { return Ok(false) };
        self.has_changed = self.whole != approved.whole;
        if !(self.has_changed && approved.has_changed) {
            return Ok(!self.has_changed);
        }
        let mut names: Vec<&String> = self.properties.keys().chain(approved.properties.keys()).collect();
        names.retain(|name| self.properties.get(*name) != approved.properties.get(*name));
        names.sort_unstable();
        names.dedup();
        let what = if names.is_empty() {
            "it".to_owned()
        } else {
            listed(names.iter().map(|name| format!("`{name}`")))
        };
        let message = format!(
            "the preview was different again after the person had approved it, so the call did not run. What \
             keeps changing: {what}. Try again when the data is steady, or tell the server's operator"
        );
        Err(Failure::refusal(Code::PreviewChanged, message))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ApprovalStatus {
    Pending,
    Approved,
    Declined,
    /// This and the following ones are worked out from the record of its use, and from whether it still counts.
    Used,
    Replaced,
    Withdrawn,
    Expired,
}

impl ApprovalStatus {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Declined => "declined",
            Self::Used => "used",
            Self::Replaced => "replaced",
            Self::Withdrawn => "withdrawn",
            Self::Expired => "expired",
        }
    }
}

impl ApprovalRequest {
    pub(super) fn call_name(&self) -> &str {
        call_name_in(&self.id)
    }

    /// How many identical calls have been approved and run just before this one.
    pub(crate) fn earlier_runs(&self) -> u32 {
        self.earlier_uses.saturating_sub(self.asked_again)
    }

    /// What the audit log says of it.
    pub(in crate::call) fn note(&self) -> ApprovalNote {
        let question = Some(without_needless_escapes(&self.question));
        ApprovalNote { id: self.id.clone(), decided_by: self.decided_by.clone(), question }
    }

    /// Whether it waits for a decision, or its yes for the call.
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.status, ApprovalStatus::Pending | ApprovalStatus::Approved)
    }

    /// Leaves out all that can have a property which has been hidden since. Nobody can decide without its preview.
    pub(super) fn forget_results(&mut self) {
        if let Some(CallOutcome::Failed(reason)) = &mut self.outcome {
            *reason = None;
        }
        if self.preview.take().is_some() {
            self.question = format!(
                "Run {}? (The question is no longer shown, as it may quote what is now hidden.)",
                self.tool
            );
            self.headline = None;
            if self.is_open() {
                self.status = ApprovalStatus::Withdrawn;
            }
        }
    }

    pub(super) fn time_to_keep(&self) -> Duration {
        Duration::try_from(self.expires.duration_since(Timestamp::now())).unwrap_or_default() + self.keep
    }

    /// The yes of an approved request.
    pub(in crate::call) fn approval(&self) -> Approval {
        Approval {
            id: self.id.clone(),
            decided_by: self.decided_by.clone(),
            expires: self.expires,
            keep: self.keep,
        }
    }

    pub(super) fn asker(&self) -> Caller {
        Caller::from_parts(self.subject.clone(), self.tenant.clone(), Vec::new(), serde_json::Map::new())
    }
}

/// It is empty for a text that is no id, and no request has that name.
pub(super) fn call_name_in(id: &str) -> &str {
    id.get(..SECRET_NAME_LENGTH).unwrap_or_default()
}
