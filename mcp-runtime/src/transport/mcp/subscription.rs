//! An open `subscriptions/listen`, as the messages that go to its client: an acknowledgement, a notification
//! for each list that changes, and a response when the server ends it. A client ends it by having it dropped.

use rmcp::model::{Implementation, RequestId, SubscriptionFilter, SubscriptionsListenResult};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::wire;
use crate::running::{ChangedList, ListChanges, RunningDeployment};

const ID_KEY: &str = "io.modelcontextprotocol/subscriptionId";

pub(super) struct Subscription {
    id: RequestId,
    accepted: SubscriptionFilter,
    /// Taken before the acknowledgement is sent, so that no change falls between the two.
    changes: ListChanges,
    closing: CancellationToken,
    input_ended: CancellationToken,
    server: Implementation,
    stage: Stage,
}

enum Stage {
    Unacknowledged,
    Open,
    Ended,
}

impl Subscription {
    /// `None` for a deployment whose lists never change.
    pub(super) fn open(
        deployment: &RunningDeployment,
        id: RequestId,
        accepted: SubscriptionFilter,
        server: Implementation,
    ) -> Option<Self> {
        let changes = deployment.watch_lists()?;
        let closing = deployment.closing().clone();
        let input_ended = CancellationToken::new();
        Some(Self { id, accepted, changes, closing, input_ended, server, stage: Stage::Unacknowledged })
    }

    /// Has it also end, with its response, once the client can send nothing more.
    pub(super) fn end_with(&mut self, input_ended: CancellationToken) {
        self.input_ended = input_ended;
    }

    /// The next message, or `None` after the response. Dropping the future loses no message.
    pub(super) async fn next(&mut self) -> Option<Vec<u8>> {
        match self.stage {
            Stage::Unacknowledged => {
                self.stage = Stage::Open;
                let params = json!({ "notifications": self.accepted });
                Some(self.notification("notifications/subscriptions/acknowledged", params))
            }
            Stage::Open => Some(match self.next_change().await {
                Some(list) => self.notification(list_changed(list), json!({})),
                None => self.end(),
            }),
            Stage::Ended => None,
        }
    }

    /// Waits for a change that the client has asked about. `None` once the subscription is to end.
    async fn next_change(&mut self) -> Option<ChangedList> {
        loop {
            let list = tokio::select! {
                list = self.changes.next() => list?,
                () = self.closing.cancelled() => return None,
                () = self.input_ended.cancelled() => return None,
            };
            let is_wanted = match list {
                ChangedList::Tools => self.accepted.tools_list_changed,
                ChangedList::Resources => self.accepted.resources_list_changed,
                ChangedList::Prompts => self.accepted.prompts_list_changed,
            };
            if is_wanted == Some(true) {
                return Some(list);
            }
        }
    }

    fn notification(&self, method: &str, mut params: Value) -> Vec<u8> {
        params["_meta"] = json!({ ID_KEY: self.id });
        wire::to_bytes(&json!({ "jsonrpc": "2.0", "method": method, "params": params }))
    }

    fn end(&mut self) -> Vec<u8> {
        self.stage = Stage::Ended;
        let mut result = SubscriptionsListenResult::complete(self.id.clone());
        result.meta.set_server_info(self.server.clone());
        wire::to_bytes(&json!({ "jsonrpc": "2.0", "id": self.id, "result": result }))
    }
}

/// The method of the notification that this list has changed.
pub(super) fn list_changed(list: ChangedList) -> &'static str {
    match list {
        ChangedList::Tools => "notifications/tools/list_changed",
        ChangedList::Resources => "notifications/resources/list_changed",
        ChangedList::Prompts => "notifications/prompts/list_changed",
    }
}
