//! All but the control requests: their methods, the parameters of each, and who may send it.

use std::borrow::Cow;

use rmcp::ErrorData;
use rmcp::model::{ClientCapabilities, CompleteRequestParams, ErrorCode, TASKS_EXTENSION_ID};
use serde_json::Value;

use super::client::KnownClient;
use super::envelope::Params;
use super::input;
use super::lenient::{Lenient, LenientMember};
use super::meta::Meta;
use crate::call::{Answers, Responses, Target};
use crate::deployment::table::Table;
use crate::json::JsonText;
use crate::schema::Map;
use crate::text::cut;

/// A request that is valid JSON-RPC, and may still be refused for its method, its parameters or its client.
pub(super) struct UncheckedRequest<'a> {
    pub id: Value,
    pub method: Cow<'a, str>,
    /// What the request is about, which HTTP repeats in the header `Mcp-Name`.
    pub name: Option<Cow<'a, str>>,
    pub meta: Meta,
    /// An error here is held back, as one in the headers or in `_meta` comes first.
    action: Result<Action, ErrorData>,
}

/// A request that is to be answered.
pub(super) struct CheckedRequest {
    pub id: Value,
    pub action: Action,
    pub meta: Meta,
}

pub(super) enum Action {
    /// Calls a tool, reads a resource or gets a prompt. `name` is a resource's URI.
    Call {
        target: Target,
        name: String,
        arguments: Option<JsonText>,
        responses: Option<Responses>,
    },
    List {
        list: ListKind,
        cursor: Option<String>,
    },
    Complete(Box<CompleteRequestParams>),
    Task {
        method: TaskMethod,
        id: String,
    },
}

/// What a client can ask for a list of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ListKind {
    Tools,
    Resources,
    Templates,
    Prompts,
}

pub(super) enum TaskMethod {
    Get,
    Cancel,
    Update(Answers),
}

/// The members that [`Params`] has only as text.
pub(super) struct ParsedParams {
    pub arguments: Option<JsonText>,
    pub input_responses: Option<Value>,
    pub completion: Map,
}

impl<'a> UncheckedRequest<'a> {
    pub(super) fn new(
        id: Value,
        method: Cow<'a, str>,
        meta: Meta,
        params: &Params<'a>,
        parsed: ParsedParams,
    ) -> Self {
        let name = match &*method {
            "tools/call" | "prompts/get" => params.name.value.as_ref(),
            "resources/read" => params.uri.value.as_ref(),
            "tasks/get" | "tasks/cancel" | "tasks/update" => params.task_id.value.as_ref(),
            _ => None,
        };
        let action = read_action(&method, params, parsed);
        Self { id, method, name: name.and_then(Lenient::borrowed_text), meta, action }
    }

    /// Refuses the request unless the deployment has its method, its parameters fit, and this client may send it.
    pub(super) fn check(self, client: KnownClient, table: &Table) -> Result<Box<CheckedRequest>, ErrorData> {
        let is_served = match &*self.method {
            "prompts/list" | "prompts/get" => !table.prompts.is_empty(),
            "completion/complete" => table.has_completions(),
            "tasks/get" | "tasks/cancel" | "tasks/update" => table.has_tasks(),
            // Some clients list and read resources whether or not a server declares any, and take it badly
            // if the method is unknown.
            _ => true,
        };
        if !is_served {
            return Err(unknown_method(&self.method));
        }
        let action = self.action?;
        if matches!(action, Action::Task { .. }) && !client.capabilities.tasks {
            let mut required = ClientCapabilities::default();
            required.extensions.get_or_insert_default().insert(TASKS_EXTENSION_ID.to_owned(), Map::new());
            return Err(ErrorData::missing_required_client_capability(required));
        }
        Ok(Box::new(CheckedRequest { id: self.id, action, meta: self.meta }))
    }
}

pub(super) fn unknown_method(method: &str) -> ErrorData {
    ErrorData::new(ErrorCode::METHOD_NOT_FOUND, cut(method, 80), None)
}

pub(super) fn wrong_params(method: &str, needs: &str) -> ErrorData {
    ErrorData::invalid_params(format!("the params of `{method}` must have {needs}"), None)
}

fn read_action(method: &str, params: &Params<'_>, parsed: ParsedParams) -> Result<Action, ErrorData> {
    let text = |key: &str, member: &LenientMember<Lenient<'_>>| {
        member
            .text()
            .map(str::to_owned)
            .ok_or_else(|| wrong_params(method, &format!("one `{key}`, as a string")))
    };
    let call = |target, name, arguments| {
        let responses = read_responses(params, parsed.input_responses.as_ref(), &target)
            .map_err(|needs| wrong_params(method, needs))?;
        Ok(Action::Call { target, name, arguments, responses })
    };
    // As in rmcp, a cursor that is no string counts as absent.
    let list = |list| Ok(Action::List { list, cursor: params.cursor.text().map(str::to_owned) });
    let task = |method| Ok(Action::Task { method, id: text("taskId", &params.task_id)? });
    match method {
        "tools/call" | "prompts/get" if params.arguments.is_repeated => {
            Err(wrong_params(method, "at most one `arguments`"))
        }
        "tools/call" => call(Target::Tool, text("name", &params.name)?, parsed.arguments),
        "prompts/get" => call(Target::Prompt, text("name", &params.name)?, parsed.arguments),
        "resources/read" => call(Target::Resource, text("uri", &params.uri)?, None),
        "tools/list" => list(ListKind::Tools),
        "resources/list" => list(ListKind::Resources),
        "resources/templates/list" => list(ListKind::Templates),
        "prompts/list" => list(ListKind::Prompts),
        "completion/complete" => {
            serde_json::from_value(parsed.completion.into()).map(Action::Complete).map_err(|_| {
                wrong_params(
                    method,
                    "`ref` with a `type`, and `argument` with a `name` and a `value` as strings",
                )
            })
        }
        "tasks/get" => task(TaskMethod::Get),
        "tasks/cancel" => task(TaskMethod::Cancel),
        "tasks/update" if let Some(Value::Object(answers)) = &parsed.input_responses => {
            task(TaskMethod::Update(input::read_answers(answers)))
        }
        "tasks/update" => Err(wrong_params(method, "`inputResponses` as an object")),
        _ => Err(unknown_method(method)),
    }
}

/// Reads the answers that a call brings when it is sent again. The error says what the parameters must have.
fn read_responses(
    params: &Params<'_>,
    answers: Option<&Value>,
    target: &Target,
) -> Result<Option<Responses>, &'static str> {
    // As in rmcp, only a tool's call is refused for a `null`.
    let takes_null = !matches!(target, Target::Tool);
    let state = match (&params.request_state.value, params.request_state.is_repeated) {
        (None, _) => None,
        (Some(Lenient::Null), false) if takes_null => None,
        (Some(Lenient::Text(state)), false) => Some(state.to_string()),
        _ => return Err("at most one `requestState`, as a string"),
    };
    let answers = match (answers, params.input_responses.is_repeated) {
        (None, _) => &Map::new(),
        (Some(Value::Null), false) if takes_null => &Map::new(),
        (Some(Value::Object(answers)), false) => answers,
        _ => return Err("at most one `inputResponses`, as an object"),
    };
    Ok(input::read_responses(state, answers))
}
