//! The way to a client of an older revision, which is asked while its call waits.
//!
//! The question goes out among the call's own messages. The answer is a message of its own, which can reach
//! any replica, and finds the call again through the [`Relay`].

use serde_json::json;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::client::Revision;
use super::{input, wire};
use crate::api::BoxFuture;
use crate::api::caller::Caller;
use crate::api::cancellation::Cancellation;
use crate::call::{ClientLink, Failure, InputRequest, InputResponse, Relay};

pub(super) struct Backchannel {
    pub relay: Relay,
    pub caller: Caller,
    pub revision: Revision,
    /// Where a question goes out. A method has only a few open at a time.
    pub messages: mpsc::UnboundedSender<Vec<u8>>,
    /// Fires when the client cancels its request.
    pub cancel: Option<Cancellation>,
    /// Fires when no answer can come any more.
    pub input_ended: Option<CancellationToken>,
}

/// A question that the client still shows. If its request is cancelled, the client is told to close it.
struct OpenQuestion<'a> {
    channel: &'a Backchannel,
    id: Option<&'a str>,
}

impl ClientLink for Backchannel {
    fn ask<'a>(
        &'a self,
        _: &'a str,
        question: &'a InputRequest,
    ) -> BoxFuture<'a, Result<InputResponse, Failure>> {
        Box::pin(async move {
            let expected = self.relay.expect(&self.caller).await?;
            self.messages.send(input::request(&expected.id, question, self.revision)).ok();
            let mut shown = OpenQuestion { channel: self, id: Some(&expected.id) };
            let answer = tokio::select! {
                biased;
                answer = expected.answer() => answer,
                Some(()) = async { self.input_ended.as_ref()?.cancelled().await; Some(()) } => None,
            };
            shown.id = None;
            let answer = answer.and_then(|answer| input::answer_to(question, answer, self.revision));
            Ok(answer.unwrap_or_else(InputResponse::none_came))
        })
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if let Some(id) =
            self.id.filter(|_| self.channel.cancel.as_ref().is_some_and(Cancellation::is_cancelled))
        {
            let params = json!({ "requestId": id, "reason": "the call was cancelled" });
            let message = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
            self.channel.messages.send(wire::to_bytes(&message)).ok();
        }
    }
}
