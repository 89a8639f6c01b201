//! Questions that a method puts to the person at the client, or to the client itself.
//!
//! This file has only what a method sees. The runtime's side is an [`Asker`], in `call/question/`.

use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::fmt;
use std::future::ready;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::BoxFuture;
use super::ask_error::AskError;
use super::context::Call;
use super::error::ToolError;
use super::generated::erased::{Erased, erase};
use super::generated::param::Param;
use super::generated::schema_source::SchemaOf;
use super::inject::{FromCall, Needs};

/// Asks in the middle of an `async` method.
///
/// The method waits at the `await` until the answer has come, and then goes on. That can take minutes, so
/// hold no lock across a question, and read again what the write after it depends on.
///
/// ```
/// use mcp_runtime::{Ask, ToolError, mcp_api};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Payout {
///     account: String,
/// }
///
/// struct Shop;
///
/// #[mcp_api(include_in_mcp)]
/// impl Shop {
///     #[mcp_tool]
///     async fn refund(#[mcp(inject)] ask: Ask) -> Result<String, ToolError> {
///         let payout: Payout = ask.form("where", "To which account?").await?;
///         ask.confirm("refund", format!("Refund to {:?}?", payout.account)).await?;
///         Ok(payout.account)
///     }
/// }
///
/// # #[tokio::main] async fn main() {
/// let ask = Ask::new().with_answer("where", serde_json::json!({ "account": "A-1" })).with_answer("refund", true);
/// assert_eq!(Shop::refund(ask).await.unwrap(), "A-1");
/// # }
/// ```
#[derive(Clone, Default)]
pub struct Ask {
    /// The answers of a direct call, by key.
    given: BTreeMap<String, Value>,
    /// Present if the runtime has made it.
    asker: Option<AskerSlot>,
}

/// It is filled when the method starts, so that nothing before the method can ask. A call whose method takes
/// an `Ask` has one among its extensions.
pub(crate) type AskerSlot = Arc<OnceLock<Arc<dyn Asker>>>;

/// Gets the answers to the questions of one run.
pub(crate) trait Asker: Send + Sync {
    fn supports(&self, capability: &str) -> bool;

    /// The value is a `()`, the form's type, or a `Value`.
    fn ask<'a>(&'a self, key: &'a str, query: Query) -> BoxFuture<'a, Result<Erased, AskError>>;
}

/// One question, as the method has put it.
pub(crate) enum Query {
    Confirm { message: String },
    Form { message: String, form: FormType },
    Request { method: String, params: Value },
}

/// The type that a form's answer is read into.
#[derive(Clone, Copy)]
pub(crate) struct FormType {
    pub id: TypeId,
    pub name: &'static str,
    /// The type as a tool's only, flattened parameter, so that an answer is checked as arguments are.
    pub params: &'static [Param],
}

impl FormType {
    pub(crate) fn of<T: DeserializeOwned + JsonSchema + Send + 'static>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            name: type_name::<T>(),
            params: const { &[SchemaOf::<T>::__MCP_SOURCE.flatten::<T>("form")] },
        }
    }
}

impl Ask {
    /// For direct calls. It has nobody to ask, and knows only what [`with_answer`](Self::with_answer) adds.
    pub fn new() -> Self {
        Self::default()
    }

    /// For direct calls: answers the question with this key. `true` approves and `false` declines. A
    /// form takes an object, which only has to deserialize, and a request takes its result.
    #[must_use]
    pub fn with_answer(mut self, key: impl Into<String>, answer: impl Into<Value>) -> Self {
        self.given.insert(key.into(), answer.into());
        self
    }

    /// Has a person approve, as the attribute's `confirm` does. A dry run passes unasked.
    ///
    /// `key` names the question to clients and tests. Questions that wait at the same time need different keys.
    pub async fn confirm(&self, key: &str, message: impl Into<String>) -> Result<(), AskError> {
        let read = |given: &Value| (*given == true).then(|| erase(()));
        self.put(key, Query::Confirm { message: message.into() }, read).await
    }

    /// Has a person fill in a form. `T` is a struct of texts, numbers, booleans, choices and lists of
    /// choices. An answer that does not fit it is asked for again.
    pub async fn form<T>(&self, key: &str, message: impl Into<String>) -> Result<T, AskError>
    where
        T: DeserializeOwned + JsonSchema + Send + 'static,
    {
        let read = |given: &Value| T::deserialize(given).ok().map(erase);
        self.put(key, Query::Form { message: message.into(), form: FormType::of::<T>() }, read).await
    }

    /// Sends `sampling/createMessage`, `roots/list` or `elicitation/create` with these `params`, and
    /// gives the client's result as it came.
    ///
    /// ```
    /// # use mcp_runtime::Ask;
    /// # use serde_json::json;
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// let ask = Ask::new().with_answer("folders", json!({ "roots": [{ "uri": "file:///reports" }] }));
    /// assert!(ask.supports("roots"));
    /// let result = ask.request("folders", "roots/list", json!({})).await?;
    /// assert_eq!(result["roots"][0]["uri"], "file:///reports");
    /// # Ok(()) }
    /// ```
    pub async fn request(&self, key: &str, method: &str, params: Value) -> Result<Value, AskError> {
        let read = |given: &Value| Some(erase(given.clone()));
        self.put(key, Query::Request { method: method.to_owned(), params }, read).await
    }

    /// Whether the client can be asked for `elicitation` (forms), `elicitation.url`, `sampling`,
    /// `sampling.tools`, `sampling.context` or `roots`. In a direct call, whether any answer was given.
    pub fn supports(&self, capability: &str) -> bool {
        match &self.asker {
            Some(asker) => asker.get().is_some_and(|asker| asker.supports(capability)),
            None => !self.given.is_empty(),
        }
    }

    /// `read_given` makes the value out of a direct call's answer.
    async fn put<T: 'static>(
        &self,
        key: &str,
        query: Query,
        read_given: fn(&Value) -> Option<Erased>,
    ) -> Result<T, AskError> {
        let value = match &self.asker {
            Some(asker) => asker.get().ok_or(AskError::Ended)?.ask(key, query).await?,
            None => match self.given.get(key) {
                Some(Value::Bool(false)) => return Err(AskError::Declined),
                given => given.and_then(read_given).ok_or(AskError::Unanswered)?,
            },
        };
        value.downcast().map(|value| *value).map_err(|_| AskError::Unanswered)
    }
}

impl FromCall for Ask {
    const NEEDS: Needs = Needs::Ask;

    fn from_call(call: &Call) -> impl Future<Output = Result<Self, ToolError>> + Send {
        let missing =
            || ToolError::internal("only a method with an `#[mcp(inject)] ask: Ask` of its own can ask");
        let with = |asker| Self { given: BTreeMap::new(), asker: Some(asker) };
        ready(call.extensions.get().cloned().map(with).ok_or_else(missing))
    }
}

impl fmt::Debug for Ask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ask").finish_non_exhaustive()
    }
}
