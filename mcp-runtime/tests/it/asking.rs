//! Methods that take an `Ask`. This file has the application and a client; the tests are in `asking/`.

mod approvers;
mod clients;
mod kinds;
mod questions;
mod shapes;
mod stdio;
mod tasks;
mod waiting;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::{try_join, try_join_all};
use mcp_runtime::{
    App, Ask, AskError, Call, Caller, DryRun, Interceptor, McpError, Outcome, ToolError, mcp_api,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Answer, Served, post, text, tool_call};

#[derive(Deserialize, JsonSchema)]
struct Payout {
    #[schemars(length(min = 2))]
    account: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Wrap {
    /// Brown paper
    Paper,
    /// A box
    Boxed,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Parcel {
    /// # Weight
    /// In grams.
    #[schemars(range(min = 1, max = 900))]
    weight: u16,
    wrap: Wrap,
    #[schemars(length(max = 2))]
    extras: Vec<Wrap>,
    #[schemars(email)]
    notify: Option<String>,
    #[serde(default)]
    #[schemars(pattern("^[A-Z]*$"))]
    code: String,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "it is refused as a form")]
struct Nested {
    payout: Payout,
}

#[derive(Debug, thiserror::Error, McpError)]
enum ShopError {
    #[error(transparent)]
    #[mcp(transparent)]
    Ask(#[from] AskError),
}

/// What the shop has done, and what a test changes behind its back.
#[derive(Default)]
struct Books {
    price: AtomicU64,
    starts: AtomicU64,
    paid: Mutex<Vec<String>>,
    afters: AtomicU64,
    is_paused: AtomicBool,
    kept_ask: Mutex<Option<Ask>>,
}

#[derive(Clone, Default)]
struct Shop(Arc<Books>);

#[mcp_api(include_in_mcp)]
impl Shop {
    #[mcp_tool]
    async fn refund(
        &self,
        order: u32,
        #[mcp(inject)] ask: Ask,
        #[mcp(inject)] caller: Caller,
        #[mcp(inject)] dry_run: DryRun,
    ) -> Result<String, ToolError> {
        let price = self.0.price.load(Ordering::SeqCst);
        let Payout { account } = ask.form("where", format!("Where to, for order {order}?")).await?;
        ask.confirm("refund", format!("Pay {price} to {account}?")).await?;
        let payment = format!("{} pays {price} to {account}", caller.subject());
        if !dry_run.is_requested() {
            self.0.paid.lock().unwrap().push(payment.clone());
        }
        Ok(payment)
    }

    #[mcp_tool]
    async fn pay_each(&self, invoices: u32, #[mcp(inject)] ask: Ask) -> anyhow::Result<u32> {
        self.0.starts.fetch_add(1, Ordering::SeqCst);
        for invoice in 1..=invoices {
            ask.confirm("pay", format!("Pay {invoice}?")).await?;
            self.0.paid.lock().unwrap().push(invoice.to_string());
        }
        Ok(invoices)
    }

    #[mcp_tool(long_running)]
    async fn pay_slowly(&self, invoices: u32, #[mcp(inject)] ask: Ask) -> anyhow::Result<u32> {
        tokio::time::sleep(std::time::Duration::from_secs(30)).await;
        self.pay_each(invoices, ask).await.map_err(|error| error.context("the run failed"))
    }

    /// It asks only about a large amount.
    #[mcp_tool]
    async fn pay_price(&self, #[mcp(inject)] ask: Ask) -> Result<(), AskError> {
        if self.0.price.load(Ordering::SeqCst) > 100 {
            ask.confirm("large", "Pay so much?").await?;
        }
        self.0.paid.lock().unwrap().push("price".into());
        Ok(())
    }

    /// It takes a second, and never comes to its question.
    #[mcp_tool]
    async fn pay_little(&self, #[mcp(inject)] ask: Ask) -> Result<(), AskError> {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        self.pay_price(ask).await
    }

    #[mcp_tool(read_only)]
    async fn peek_later(#[mcp(inject)] ask: Ask) -> Result<&'static str, AskError> {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        Self::peek(ask).await
    }

    /// It notes how its question has ended.
    #[mcp_tool]
    async fn note(&self, order: u32, #[mcp(inject)] ask: Ask) {
        let answer = ask.confirm("sure", "Sure?").await;
        self.0.paid.lock().unwrap().push(format!("{order}: {answer:?}"));
    }

    /// It asks the same again after a no, and then something else.
    #[mcp_tool]
    async fn nag(#[mcp(inject)] ask: Ask) -> Result<&'static str, AskError> {
        for _ in 0..3 {
            if ask.confirm("sure", "Sure?").await.is_ok() {
                return Ok("worn down");
            }
        }
        ask.confirm("sure", "Half, then?").await.map(|()| "half")
    }

    #[mcp_tool]
    async fn impatient(#[mcp(inject)] ask: Ask) -> Result<bool, AskError> {
        let first =
            tokio::time::timeout(std::time::Duration::from_secs(5), ask.confirm("first", "Quick?")).await;
        ask.confirm("second", "Still there?").await.map(|()| first.is_ok())
    }

    /// Its confirmation is awaited together with its form.
    #[mcp_tool]
    async fn tip(&self, #[mcp(inject)] ask: Ask) -> Result<String, AskError> {
        let form = ask.form::<Payout>("where", format!("Who gets {}?", self.0.price.load(Ordering::SeqCst)));
        let (payout, ()) = try_join(form, ask.confirm("sure", "Sure?")).await?;
        Ok(payout.account)
    }

    #[mcp_tool(read_only)]
    async fn link(#[mcp(inject)] ask: Ask) -> Result<String, AskError> {
        let params = json!({ "mode": "url", "message": "Sign in.", "url": "https://example.com/sign-in" });
        Ok(ask.request("link", "elicitation/create", params).await?["action"].to_string())
    }

    #[mcp_tool(read_only)]
    #[mcp_resource(uri = "shop://statements/{year}")]
    #[mcp_prompt]
    async fn statement(year: u16, #[mcp(inject)] ask: Ask) -> Result<String, AskError> {
        let Payout { account } = ask.form("where", format!("Which account, for {year}?")).await?;
        ask.confirm("sure", format!("Show {account}?")).await?;
        Ok(format!("{account} in {year}"))
    }

    /// Its confirmation does not name the answer before it.
    #[mcp_tool]
    async fn donate(&self, #[mcp(inject)] ask: Ask) -> Result<String, AskError> {
        let price = self.0.price.load(Ordering::SeqCst);
        let Payout { account } = ask.form("where", format!("Who gets {price}?")).await?;
        ask.confirm("sure", "Sure?").await?;
        Ok(account)
    }

    #[mcp_tool]
    async fn close(#[mcp(inject)] ask: Ask) -> Result<&'static str, AskError> {
        ask.confirm("sure", "Close?").await?;
        ask.confirm("really", "Really?").await?;
        Ok("closed")
    }

    /// It has an error type of its own.
    #[mcp_tool]
    async fn restock(#[mcp(inject)] ask: Ask) -> Result<(), ShopError> {
        Ok(ask.confirm("sure", "Restock?").await?)
    }

    /// It asks nothing.
    #[mcp_tool]
    fn sweep(&self) {
        self.0.paid.lock().unwrap().push("swept".into());
    }

    /// It asks as many questions at once as a method may.
    #[mcp_tool(read_only)]
    async fn census(#[mcp(inject)] ask: Ask) -> Result<(), AskError> {
        let keys: Vec<String> = (0..32).map(|number| number.to_string()).collect();
        try_join_all(keys.iter().map(|key| ask.form::<Payout>(key, "Who?"))).await.map(drop)
    }

    #[mcp_tool]
    async fn backwards(#[mcp(inject)] ask: Ask) -> Result<String, AskError> {
        ask.confirm("sure", "Sure?").await?;
        Ok(ask.form::<Payout>("where", "Where?").await?.account)
    }

    /// It goes on after a no, and then fails in a way of its own.
    #[mcp_tool]
    async fn insist(&self, #[mcp(inject)] ask: Ask) -> Result<(), ToolError> {
        ask.form::<Payout>("where", "Where?").await.ok();
        self.0.paid.lock().unwrap().push("anyway".into());
        Err(ToolError::new("declined", "by the bank"))
    }

    #[mcp_tool(read_only)]
    async fn pack(#[mcp(inject)] ask: Ask) -> Result<Parcel, AskError> {
        ask.form("parcel", "How?").await
    }

    #[mcp_tool(read_only)]
    async fn peek(#[mcp(inject)] ask: Ask) -> Result<&'static str, AskError> {
        ask.confirm("sure", "Look?").await.map(|()| "seen")
    }

    #[mcp_tool(read_only)]
    async fn survey(#[mcp(inject)] ask: Ask) -> Result<String, AskError> {
        let roots = ask.request("roots", "roots/list", json!({}));
        let (payout, roots) = tokio::try_join!(ask.form::<Payout>("where", "Where?"), roots)?;
        Ok(format!("{} {}", payout.account, roots["roots"]))
    }

    #[mcp_tool(read_only)]
    #[expect(clippy::unused_async, reason = "only an `async` method can take an `Ask`")]
    async fn abilities(&self, #[mcp(inject)] ask: Ask) -> Vec<&'static str> {
        *self.0.kept_ask.lock().unwrap() = Some(ask.clone());
        let all = ["elicitation", "elicitation.url", "sampling", "sampling.tools", "roots", "magic"];
        all.into_iter().filter(|name| ask.supports(name)).collect()
    }

    #[mcp_tool(read_only)]
    async fn misuse(how: &str, #[mcp(inject)] ask: Ask) -> Result<(), AskError> {
        match how {
            "nested" => ask.form::<Nested>("a", "A?").await.map(drop),
            "scalar" => ask.form::<String>("a", "A?").await.map(drop),
            "long" => ask.confirm("a", "?".repeat(10_001)).await,
            "many" => {
                let keys: Vec<String> = (0..33).map(|number| number.to_string()).collect();
                try_join_all(keys.iter().map(|key| ask.confirm(key, "A?"))).await.map(drop)
            }
            "twice" => tokio::try_join!(ask.confirm("a", "A?"), ask.confirm("a", "B?")).map(drop),
            _ => ask.request("a", "tools/list", json!({})).await.map(drop),
        }
    }
}

impl Interceptor for Shop {
    async fn before(&self, _: &Call) -> Result<(), ToolError> {
        if self.0.is_paused.load(Ordering::SeqCst) {
            Err(ToolError::new("paused", "not now"))
        } else {
            Ok(())
        }
    }

    async fn after(&self, _: &Call, _: &Outcome) {
        self.0.afters.fetch_add(1, Ordering::SeqCst);
    }
}

impl Shop {
    fn app(&self) -> App {
        App::new("shop", "0").api(self.clone()).intercept(self.clone())
    }

    async fn serve(keys: &str) -> (Self, Served) {
        let shop = Self::default();
        let keys = format!("auth = 'host'\nstore = 'memory'\nidempotency = 'optional'\n{keys}");
        let served = Served::new(&shop.app(), &keys).await;
        (shop, served)
    }

    fn set_price(&self, price: u64) {
        self.0.price.store(price, Ordering::SeqCst);
    }

    fn paid(&self) -> Vec<String> {
        self.0.paid.lock().unwrap().clone()
    }
}

/// One call of the current revision, which can be sent any number of times.
#[derive(Clone)]
struct Visit<'a> {
    served: &'a Served,
    subject: &'static str,
    message: Value,
}

impl<'a> Visit<'a> {
    fn new(served: &'a Served, tool: &str, arguments: Value) -> Self {
        Self { served, subject: "ann", message: tool_call(tool, arguments) }
            .declaring(json!({ "elicitation": {} }))
    }

    fn refund(served: &'a Served) -> Self {
        Self::new(served, "refund", json!({ "order": 7 }))
    }

    fn declaring(mut self, capabilities: Value) -> Self {
        self.message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities;
        self
    }

    /// `asked` is the result whose state goes back, if it has one.
    async fn send(&self, asked: &Value, responses: Value) -> Answer {
        let mut message = self.message.clone();
        message["params"]["inputResponses"] = responses;
        if let Some(state) = asked.get("requestState") {
            message["params"]["requestState"] = state.clone();
        }
        let mut request = post(&message, &[]);
        request.extensions_mut().insert(Caller::new(self.subject));
        self.served.send(request).await
    }

    async fn start(&self) -> Value {
        self.send(&Value::Null, json!({})).await.result()
    }

    /// Gives this answer to the only question that was asked.
    async fn answer(&self, asked: &Value, answer: Value) -> Value {
        self.send(asked, json!({ only_question(asked).0: answer })).await.result()
    }
}

/// Its key and its message.
#[track_caller]
fn only_question(asked: &Value) -> (&str, &str) {
    let requests = asked["inputRequests"].as_object().unwrap_or_else(|| panic!("no question in {asked}"));
    assert_eq!(requests.len(), 1, "{asked}");
    let (key, request) = requests.iter().next().unwrap();
    (key, request["params"]["message"].as_str().unwrap())
}

fn accept(content: Value) -> Value {
    let mut answer = json!({ "action": "accept" });
    answer["content"] = content;
    answer
}

fn account(name: &str) -> Value {
    accept(json!({ "account": name }))
}

fn yes() -> Value {
    accept(json!({ "approve": true }))
}

fn action(action: &str) -> Value {
    json!({ "action": action })
}

#[track_caller]
fn code(result: &Value) -> String {
    assert_eq!(result["isError"], true, "{result}");
    text(result).split(':').next().unwrap().to_owned()
}
