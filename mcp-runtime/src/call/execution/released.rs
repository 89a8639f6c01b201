//! Reads the answers that release 0.2.0 has stored for a call while that waited for an approver.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::call::question::{EarlyAnswer, InputResponse};
use crate::call::step::Admitted;
use crate::store::naming;

#[derive(Deserialize)]
struct Waiting {
    transcript: Transcript,
}

#[derive(Deserialize)]
struct Transcript {
    id: String,
    answers: BTreeMap<String, Answered>,
}

#[derive(Deserialize)]
struct Answered {
    digest: String,
    answer: Given,
}

#[derive(Deserialize)]
struct Given {
    by_client: Option<InputResponse>,
}

pub(super) async fn take_answers(admitted: Admitted<'_>) -> Option<BTreeMap<String, EarlyAnswer>> {
    let Admitted { context, call, .. } = admitted;
    let shared = context.shared;
    let call_name =
        ("ask", shared.info.name(), (call.kind().name(), call.method()), &admitted.hashes().exact);
    let key =
        format!("answers:{}", shared.secret_name(&call.caller, &naming::owned_by(&call.caller, &call_name)));
    let (Waiting { transcript }, text) = shared.store.read(&key).await.ok()??;
    let has_ended = shared.approvals.use_of(&transcript.id).await.ok()?.is_some();
    shared.store.remove(&key, &text).await.ok()?;
    let early = |(key, given): (String, Answered)| {
        Some((key, EarlyAnswer { answer: given.answer.by_client?, digest: Some(given.digest) }))
    };
    (!has_ended).then(|| transcript.answers.into_iter().filter_map(early).collect())
}
