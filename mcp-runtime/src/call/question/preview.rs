//! The result of the dry run that a tool with `preview` makes before it asks, and again before it writes.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::approvals::{PreviewDigest, ShownPreview};
use crate::call::failure::{Failure, Ran};
use crate::call::output::{Reply, hide};
use crate::call::step::StepContext;
use crate::deployment::operation::Operation;
use crate::json::{Json, MAX_DEPTH, write_normalized};
use crate::text::{cut, object_text, visible};

/// The most characters of one value in a question, and of the whole result in a request for approval.
const MAX_QUOTED: usize = 500;
const MAX_SHOWN: usize = 30_000;

/// The most properties that are told apart when the result changes, and the most characters of their names.
const MAX_PROPERTIES: usize = 100;
const MAX_NAME: usize = 80;

/// Both are JSON objects.
pub(in crate::call) struct Preview {
    /// What the method has returned, and gets back for the write.
    whole: String,
    /// The same without the hidden properties. A person sees only this, though their yes covers the whole.
    shown: String,
}

impl Preview {
    /// A dry run that has failed asks nobody, and its failure is the call's.
    pub(in crate::call) fn of(operation: &Operation, reply: Reply) -> Result<Self, Failure> {
        let json = |reply| match reply {
            Reply::Data { json, .. } => Ok(json),
            Reply::Content(parts) => {
                Ok(object_text([("content", serde_json::to_value(parts).unwrap_or_default())]))
            }
            Reply::Items(_) => Err(Failure::hidden("only a tool has a preview", Ran::No)),
            Reply::Failed(failure) => Err(Failure { ran: Ran::No, ..*failure }),
        };
        let shown = hide::try_in_reply(operation, reply.clone()).unwrap_or_else(Reply::from);
        Ok(Self { shown: json(shown)?, whole: json(reply)? })
    }

    /// The JSON of the value below these keys, for a question.
    pub(super) fn quote(&self, path: &[String]) -> String {
        let value = path.iter().try_fold(&*self.shown, |json, key| Some(properties(json).get(key)?.get()));
        value.map_or_else(|| "(not given)".to_owned(), |json| excerpt(json, MAX_QUOTED))
    }

    pub(super) fn digest(
        &self,
        StepContext { shared, operation, request, .. }: StepContext<'_>,
    ) -> PreviewDigest {
        // A client can read the digest, and could guess a hidden value from a plain hash.
        let whole = hash(&self.whole);
        let is_plain = operation.output.hidden.is_empty();
        let properties = properties(&self.shown).into_iter().take(MAX_PROPERTIES);
        PreviewDigest {
            whole: if is_plain { whole } else { shared.secret_name(&request.caller, &whole) },
            properties: properties.map(|(name, json)| (cut(&name, MAX_NAME), hash(json.get()))).collect(),
            has_changed: false,
        }
    }

    /// As a request for approval has it, and whole.
    pub(super) fn for_approvers(&self, digest: PreviewDigest) -> (ShownPreview, String) {
        (ShownPreview { result: excerpt(&self.shown, MAX_SHOWN), digest }, self.shown.clone())
    }

    pub(in crate::call) fn to_value(&self) -> Value {
        self.whole.parse().unwrap_or_default()
    }
}

/// Empty for any other JSON than an object.
fn properties(json: &str) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(json).unwrap_or_default()
}

fn excerpt(json: &str, max_chars: usize) -> String {
    let shown = visible(&cut(json, max_chars));
    match json.chars().count().saturating_sub(max_chars) {
        0 => shown,
        more => format!("{shown} ({more} more characters)"),
    }
}

/// It does not depend on the order of keys, which a `HashMap` changes from run to run.
fn hash(json: &str) -> String {
    let mut hash = Sha256::new();
    match Json::parse(json, MAX_DEPTH) {
        Ok(json) => write_normalized(json.root(), &|_, _| true, &mut |piece| hash.update(piece)),
        Err(_) => hash.update(json),
    }
    base64::Engine::encode(&base64::engine::general_purpose::URL_SAFE_NO_PAD, hash.finalize())
}
