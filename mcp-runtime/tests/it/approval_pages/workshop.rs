//! The fixture's workshop in a host, with an agent that cannot ask.

use mcp_runtime::Caller;
use serde_json::{Value, json};

use super::{FORM, Hosted, JSON, OWN_ORIGIN, PAGE, id_in};
use crate::support::{Answer, Served, post, text, tool_call};

impl Hosted {
    pub(super) async fn workshop(keys: &str) -> Self {
        let usual = "auth = 'host'\nstore = 'memory'\nidempotency = 'optional'\napprovals.scope = 'approve'";
        Self(Served::new(&fixture::workshop(), &format!("{usual}\n{keys}")).await)
    }

    pub(super) async fn call_as(&self, agent: Caller, tool: &str, arguments: Value) -> String {
        text(
            &self.send_as(agent.with_scopes(["work"]), post(&tool_call(tool, arguments), &[])).await.result(),
        )
    }

    pub(super) async fn call(&self, tool: &str, arguments: Value) -> String {
        self.call_as(Caller::new("bot"), tool, arguments).await
    }

    /// The path of the request that the call opens.
    pub(super) async fn ask(&self, tool: &str, arguments: Value) -> String {
        format!("/mcp/approvals/{}", id_in(&self.call(tool, arguments).await))
    }

    pub(super) async fn decide(&self, path: &str, approve: bool) {
        assert_eq!(self.post(path, &[JSON], &json!({ "approve": approve }).to_string()).await.status, 200);
    }

    pub(super) async fn approved(&self, tool: &str, arguments: Value) -> String {
        let path = self.ask(tool, arguments).await;
        self.decide(&path, true).await;
        path
    }

    pub(super) async fn page(&self, path: &str) -> Answer {
        self.get(path, &[PAGE]).await
    }

    pub(super) async fn submit(&self, path: &str, form: &str) -> Answer {
        self.post(path, &[FORM, OWN_ORIGIN, PAGE], form).await
    }
}

pub(super) fn saw(material: &str) -> Value {
    json!({ "material": material })
}

pub(super) fn order() -> Value {
    json!({ "customer": "Ann", "lines": [{ "product": "stool", "quantity": 2, "unit_price_cents": 900 }] })
}
