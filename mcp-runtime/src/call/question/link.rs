//! Asks a client while its request waits: an older client, the test client or the command line.

use futures_util::future::try_join_all;

use super::{InputRequest, InputResponse, QUESTION_LIFETIME};
use crate::api::BoxFuture;
use crate::call::failure::Failure;

/// The way to such a client.
pub(crate) trait ClientLink: Send + Sync {
    /// Fails if the question could not be sent. Dropping the future withdraws the question.
    fn ask<'a>(
        &'a self,
        key: &'a str,
        question: &'a InputRequest,
    ) -> BoxFuture<'a, Result<InputResponse, Failure>>;
}

/// Puts the questions at the same time, and gives the answers in their order.
pub(in crate::call) async fn ask_client(
    client: &dyn ClientLink,
    questions: &[(String, InputRequest)],
) -> Result<Vec<InputResponse>, Failure> {
    let mut asked = Vec::new();
    for (key, question) in questions {
        let answer = tokio::time::timeout(QUESTION_LIFETIME, client.ask(key, question));
        asked.push(async { answer.await.unwrap_or_else(|_| Ok(InputResponse::none_came())) });
    }
    try_join_all(asked).await
}
