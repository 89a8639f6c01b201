//! The `requestState` that goes out with questions, and comes back with their answers.
//!
//! It opens only for the same caller and operation, and holds only for the same arguments. The client can
//! read it, so it has nothing but ids and hashes.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rmcp::model::SealOptions;
use serde::{Deserialize, Serialize};

use super::answer::read_confirmation;
use super::approvals::PreviewDigest;
use super::{Answers, InputRequest, InputResponse, Questions};
use crate::call::failure::Failure;
use crate::call::step::{StepContext, Stop};
use crate::store::{Unavailable, naming};

#[derive(Serialize, Deserialize)]
pub(in crate::call) struct RequestState {
    /// The hash of what the agent has sent.
    pub sent: String,
    pub asked: Asked,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::call) enum Asked {
    Declared(DeclaredQuestion),
    /// By a method that waits. `ids` has the id of each question by its key.
    ByMethod {
        execution: String,
        ids: BTreeMap<String, String>,
    },
}

/// Nothing has started, and nothing is stored, so this is all that is known of the question.
#[derive(Serialize, Deserialize)]
pub(in crate::call) struct DeclaredQuestion {
    /// That of the approval which a yes makes. It stays the same when the question is asked again.
    pub id: String,
    pub key: String,
    /// A hash of the question's text, and of what the method would get.
    pub shown: String,
    pub preview: Option<PreviewDigest>,
    pub expires: Timestamp,
}

impl RequestState {
    /// `None` if the request has no state. One that does not open ends the request.
    pub(in crate::call) fn open(context: StepContext<'_>) -> Result<Option<Box<Self>>, Stop> {
        let Some(sealed) = context.request.responses.as_ref().and_then(|responses| responses.state.as_ref())
        else {
            return Ok(None);
        };
        let opened = context.shared.secret.sealer().open_json_with(sealed, audience(context).as_bytes());
        opened.map(Some).map_err(|_| Stop::foreign_state())
    }

    pub(in crate::call) fn send_with(
        &self,
        context: StepContext<'_>,
        requests: Vec<(String, InputRequest)>,
    ) -> Questions {
        let audience = audience(context);
        let json = serde_json::to_vec(self).unwrap_or_default();
        let state = context
            .shared
            .secret
            .sealer()
            .seal_with(&json, &SealOptions::new().associated_data(audience.as_bytes()));
        Questions { requests, state }
    }

    /// Stores each no that has come with it, before anything else can refuse the request.
    pub(in crate::call) async fn store_declines(&self, context: StepContext<'_>) -> Result<(), Failure> {
        match &self.asked {
            Asked::Declared(asked) => {
                let answer = context
                    .request
                    .responses
                    .as_ref()
                    .and_then(|responses| responses.answers.get(&asked.key));
                keep_refusal(context, &asked.id, answer).await.map_err(|_| Failure::declined(None))
            }
            Asked::ByMethod { execution, ids } => {
                Ok(store_declines(context, execution, &answers_by_id(context, ids)).await?)
            }
        }
    }

    /// Whether its call has been counted against the rates. A question that has expired is asked as a new call.
    pub(in crate::call) fn is_live(&self) -> bool {
        self.declared().is_none_or(|question| question.expires > Timestamp::now())
    }

    pub(in crate::call) fn declared(&self) -> Option<&DeclaredQuestion> {
        if let Asked::Declared(question) = &self.asked { Some(question) } else { None }
    }
}

/// Stores each no among the answers to a method's questions.
pub(in crate::call) async fn store_declines(
    context: StepContext<'_>,
    execution: &str,
    answers: &Answers,
) -> Result<(), Unavailable> {
    for (id, answer) in answers {
        keep_refusal(context, &refusal_id(context, execution, id), Some(answer)).await?;
    }
    Ok(())
}

/// Whether a client has said no to this confirmation of a method, even in a request that was then refused.
pub(in crate::call) async fn is_refused(
    context: StepContext<'_>,
    execution: &str,
    question: &str,
) -> Result<bool, Unavailable> {
    Ok(context.shared.approvals.use_of(&refusal_id(context, execution, question)).await?.is_some())
}

async fn keep_refusal(
    context: StepContext<'_>,
    id: &str,
    answer: Option<&InputResponse>,
) -> Result<(), Unavailable> {
    if answer.and_then(read_confirmation) != Some(false) {
        return Ok(());
    }
    context.shared.approvals.refuse(&context.request.caller, id).await
}

fn refusal_id(context: StepContext<'_>, execution: &str, question: &str) -> String {
    naming::owned_by(&context.request.caller, &(execution, question))
}

/// The answers that came with a request, by the ids of the questions that had gone out.
pub(in crate::call) fn answers_by_id(context: StepContext<'_>, ids: &BTreeMap<String, String>) -> Answers {
    let answers = context.request.responses.iter().flat_map(|responses| &responses.answers);
    answers.filter_map(|(key, answer)| Some((ids.get(key)?.clone(), answer.clone()))).collect()
}

fn audience(StepContext { shared, operation, request, .. }: StepContext<'_>) -> String {
    naming::owned_by(
        &request.caller,
        &("state", shared.info.name(), operation.id.kind.name(), operation.stored_name(&request.headers)),
    )
}
