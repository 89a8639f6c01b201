//! Works out the one response to any request but a control request.

use std::sync::Arc;

use http::{Extensions, HeaderMap};
use rmcp::ErrorData;
use serde_json::Value;

use super::backchannel::Backchannel;
use super::client::{KnownClient, Revision};
use super::request::{Action, CheckedRequest};
use super::{completion, input, lists, resources_and_prompts, result, span, tasks, wire};
use crate::api::BoxFuture;
use crate::api::caller::Caller;
use crate::api::progress::Progress;
use crate::call::{
    Abilities, Answer, Cancel, CapabilitySet, Credential, Failure, Reply, Request, Responded, Target,
};
use crate::deployment::table::Table;
use crate::running::Generation;
use crate::text::cut;

const FOREIGN_STATE: &str =
    "the requestState is not from this caller's call with these arguments; send the request again without it";

/// What a transport knows about a request, beside the message itself.
pub(super) struct TransportContext {
    pub generation: Arc<Generation>,
    pub caller: Caller,
    pub credential: Credential,
    pub client: KnownClient,
    pub cancel: Option<Cancel>,
    pub headers: HeaderMap,
    pub extensions: Extensions,
    /// See [`Request::url`].
    pub url: Option<String>,
}

pub(super) struct Response {
    pub bytes: Vec<u8>,
    /// Whether the call goes on as a task, whose progress is then no longer this request's.
    pub is_task: bool,
    /// Whether it is an error that the protocol has HTTP send with the status 400.
    pub is_bad_request: bool,
}

/// The context becomes the pipeline's request before the future is made, which then need not hold both.
pub(super) fn answer(
    request: Box<CheckedRequest>,
    context: TransportContext,
    progress: Progress,
    backchannel: Option<Arc<Backchannel>>,
) -> BoxFuture<'static, Response> {
    let CheckedRequest { id, action, meta } = *request;
    let TransportContext { generation, caller, credential, client, cancel, headers, extensions, url } =
        context;
    let is_http = matches!(credential, Credential::Http(_));
    let revision = client.revision;
    let mut request = Request {
        headers,
        extensions,
        progress,
        abilities: abilities(client, backchannel.is_some(), is_http),
        client: backchannel.map(|channel| channel as _),
        credential,
        cancel,
        url,
        telemetry: span::telemetry(&id, &action, meta, revision, credential),
        target: Target::Tool,
        name: String::new(),
        arguments: None,
        proxy_effect: None,
        caller,
        responses: None,
    };
    Box::pin(async move { respond(id, action, &mut request, &generation, revision).await })
}

async fn respond(
    id: Value,
    action: Action,
    request: &mut Request,
    generation: &Generation,
    revision: Revision,
) -> Response {
    let pipeline = &generation.pipeline;
    let mut is_task = false;
    let mut is_bad_request = false;
    let answered = match action {
        Action::Call { target, name, arguments, responses } => {
            (request.target, request.name, request.arguments) = (target, name, arguments);
            // The older revisions have no such members, and their answers come by the backchannel.
            request.responses = responses.filter(|_| revision.is_stateless());
            let answer = pipeline.call(request).await;
            let missing = input::missing_capability(&answer, revision);
            is_bad_request = missing.is_some();
            is_task = matches!(answer, Answer::Task(_));
            missing.map_or_else(|| write_answer(&id, &answer, request, &pipeline.table, revision), Err)
        }
        Action::List { list, cursor } => {
            lists::answer(&id, generation, request, list, cursor, revision).await
        }
        Action::Complete(params) => {
            Box::pin(completion::answer(&id, pipeline, request, *params, revision)).await
        }
        Action::Task { method, id: task } => {
            Box::pin(tasks::answer(&id, pipeline, request, method, &task, revision)).await
        }
    };
    if let Err(error) = &answered {
        request.telemetry.responded(Responded::JsonRpcError(error.code.0));
    }
    let bytes = answered.unwrap_or_else(|error| wire::error(Some(&id), &error));
    Response { bytes, is_task, is_bad_request }
}

fn abilities(client: KnownClient, has_backchannel: bool, is_http: bool) -> Abilities {
    let is_stateless = client.revision.is_stateless();
    let is_reachable = is_stateless || has_backchannel;
    let forms = match (client.capabilities.has_forms(), is_reachable) {
        (true, true) => Ok(()),
        (true, false) => Err("this client cannot ask them (its request does not accept an event stream)"),
        (false, _) => Err("this client cannot ask them (it has no `elicitation` capability)"),
    };
    Abilities {
        forms,
        inputs: if is_reachable { client.capabilities.inputs } else { CapabilitySet::default() },
        may_confirm_itself: forms.is_err() || (is_http && !is_stateless),
        // The Tasks extension is not defined for the older revisions.
        tasks: is_stateless && client.capabilities.tasks,
        polls: true,
        downloads: false,
    }
}

fn write_answer(
    id: &Value,
    answer: &Answer,
    request: &Request,
    table: &Table,
    revision: Revision,
) -> Result<Vec<u8>, ErrorData> {
    let refuse = |message: String| Err(ErrorData::invalid_params(message, None));
    let unknown = |noun: &str, advice: &str| {
        refuse(format!("unknown {noun} {}; {advice}", Value::from(cut(&request.name, 80))))
    };
    match (answer, &request.target) {
        (Answer::Reply(reply) | Answer::Replay(reply), Target::Tool | Target::Helper(_)) => {
            if matches!(reply, Reply::Failed(_)) {
                request.telemetry.responded(Responded::ToolError);
            }
            let is_replay = matches!(answer, Answer::Replay(_));
            Ok(wire::complete(id, revision, |out| result::write_reply(out, reply, is_replay, revision)))
        }
        (Answer::NotFound, Target::Tool) if table.search.is_some() => {
            unknown("tool", "find_tools finds the tools that you can call")
        }
        (Answer::NotFound, Target::Tool | Target::Helper(_)) => {
            unknown("tool", "tools/list has the tools that you can call")
        }
        (Answer::Reply(reply) | Answer::Replay(reply), Target::Resource) => {
            resources_and_prompts::contents(id, table, request, reply, revision)
        }
        (Answer::NotFound, Target::Resource) => {
            let reply = Failure::no_such_resource(&request.name).into();
            resources_and_prompts::contents(id, table, request, &reply, revision)
        }
        (Answer::Reply(reply) | Answer::Replay(reply), Target::Prompt) => {
            resources_and_prompts::messages(id, reply, revision)
        }
        (Answer::NotFound, Target::Prompt) => {
            unknown("prompt", "prompts/list has the prompts that you can get")
        }
        (Answer::Ask(questions), _) => {
            Ok(wire::result(id, |out| input::write_input_required(out, questions)))
        }
        (Answer::Task(task), _) => Ok(wire::result(id, |out| {
            out.extend_from_slice(br#""resultType":"task","#);
            tasks::write_summary(out, task);
        })),
        (Answer::ForeignState, _) => refuse(FOREIGN_STATE.to_owned()),
    }
}
