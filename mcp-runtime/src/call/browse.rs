//! Lists resources and completes arguments, which is how a person finds what to read or to fill in.
//!
//! Both can run the application's code, and then do so through the pipeline, as calls of a helper.
//! Neither may show anything of an operation that the caller may not use.

mod position;

use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::position::Position;
use self::position::{Ordered, Start};
use super::failure::{Failure, Ran};
use super::output::{Items, Reply, Suggestions};
use super::pipeline::Pipeline;
use super::request::{Answer, Request};
use crate::api::resource::Resource;
use crate::deployment::operation::Operation;
use crate::json::JsonText;
use crate::schema::Map;
use crate::schema::shape::{Kind, Shapes, fold};
use crate::text::cut;

/// The most resources on one page of the list.
const PAGE_LENGTH: usize = 100;

pub(crate) struct ResourcePage {
    pub resources: Vec<Resource>,
    /// `None` on the last page.
    pub next: Option<Position>,
}

/// The resources with a fixed URI, and what each template's `list` returns, in the order of the code.
/// A `list` that fails or is refused is left out, so that it does not hide the others.
///
/// Only the caller, the headers, the extensions and the telemetry of `request` count.
pub(crate) async fn list_resources(
    pipeline: &Arc<Pipeline>,
    request: &Request,
    from: Position,
) -> ResourcePage {
    let table = &pipeline.table;
    let caller = &request.caller;
    let mut resources = Vec::new();
    let mut size = 0;
    let sources: Vec<_> = table.visible_resources(caller).enumerate().skip(from.source).collect();
    for (source, operation) in sources {
        let listed = entries(pipeline, request, operation).await.unwrap_or_else(|failure| {
            tracing::warn!(
                deployment = table.config.name,
                method = operation.selector(),
                error = ?cut(&failure.to_string(), 500),
                "a list has failed, so its resources are left out"
            );
            Vec::new()
        });
        let listed = Ordered::new(listed, if source == from.source { from.start } else { Start::First });
        let mut unreadable = Vec::new();
        for (index, entry) in listed.unsent() {
            // A list can name any URI, also one that another method serves to other callers.
            let Some((owner, Ok(_))) = table.find_resource(&entry.uri, caller) else {
                unreadable.push(&entry.uri);
                continue;
            };
            size += size_of_entry(entry);
            if resources.len() == PAGE_LENGTH
                || (size > table.config.limits.result_size && !resources.is_empty())
            {
                return ResourcePage {
                    resources,
                    next: Some(Position { source, start: listed.start_at(index) }),
                };
            }
            let usual_type = || Some(owner.resource()?.mime_type?.to_owned());
            resources
                .push(Resource { mime_type: entry.mime_type.clone().or_else(usual_type), ..entry.clone() });
        }
        if let Some(first) = unreadable.first() {
            tracing::warn!(
                method = operation.selector(),
                count = unreadable.len(),
                first = ?cut(first, 200),
                "a list names URIs that its caller cannot read, so they are left out; percent-encode their variables"
            );
        }
    }
    ResourcePage { resources, next: None }
}

/// All that one resource or template adds to the list.
async fn entries(
    pipeline: &Arc<Pipeline>,
    request: &Request,
    operation: &Operation,
) -> Result<Vec<Resource>, Failure> {
    if let Some(list) = operation.list().filter(|list| list.policy.admits(&request.caller)) {
        let Items::Resources(resources) = call_helper(pipeline, request, list, Map::new()).await? else {
            return Err(wrong_answer());
        };
        return Ok(resources);
    }
    let fixed = operation.resource().filter(|resource| resource.uri.is_fixed()).map(|resource| Resource {
        title: operation.title.clone(),
        meta: operation.meta.clone(),
        description: operation.description.clone(),
        ..Resource::new(resource.uri.written, operation.name())
    });
    Ok(fixed.into_iter().collect())
}

fn size_of_entry(entry: &Resource) -> usize {
    let Resource { uri, name, title, description, mime_type, .. } = entry;
    uri.len()
        + name.len()
        + [title, description, mime_type].into_iter().flatten().map(String::len).sum::<usize>()
}

/// What a person is filling in.
pub(crate) struct CompletionRequest {
    pub argument: String,
    pub typed: String,
    /// The other arguments, as far as they are filled in.
    pub others: Map,
}

/// Suggests values for an argument of `operation`, which has been found for the request's caller.
pub(crate) async fn complete(
    pipeline: &Arc<Pipeline>,
    request: &Request,
    operation: &Operation,
    typing: CompletionRequest,
) -> Result<Suggestions, Failure> {
    let CompletionRequest { argument, typed, others } = typing;
    let Some(argument) = operation.presets.own_name(&argument) else {
        return Ok(Suggestions::first_of(Vec::new()));
    };
    let Some(helper) = operation.completion(argument).filter(|helper| helper.policy.admits(&request.caller))
    else {
        return Ok(Suggestions::first_of(choices(&operation.input.shapes, argument, &typed)));
    };
    let as_in_code =
        |(name, value): (String, Value)| Some((operation.presets.own_name(&name)?.to_owned(), value));
    let mut others: Map = others.into_iter().filter_map(as_in_code).collect();
    // The helper's first argument gets what was typed, and any further one the argument of its name.
    let is_open = |name: &str| helper.presets.of(name).is_none_or(|preset| !preset.source.is_bound());
    others.retain(|name, value| helper.input.owners.contains_key(name) && is_open(name) && *value != "");
    if let Some(first) = helper.input.first_sent() {
        others.insert(first.name.to_owned(), typed.into());
    }
    let Items::Suggestions(suggestions) = call_helper(pipeline, request, helper, others).await? else {
        return Err(wrong_answer());
    };
    Ok(suggestions)
}

/// The values of an enum or a boolean that start with what was typed, whatever its letter case.
fn choices(shapes: &Shapes, argument: &str, typed: &str) -> Vec<String> {
    let property = shapes.roots().find_map(|root| root.properties.get(root.position(argument)?));
    let mut choices = Vec::new();
    for alternative in property.into_iter().flat_map(|property| &shapes[property.shape].alternatives) {
        if let Kind::Choice(values) = &alternative.kind {
            let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            choices.extend(values.iter().filter(|value| !value.is_null()).map(as_text));
        } else if let Kind::Bool = alternative.kind {
            choices.extend(["true", "false"].map(str::to_owned));
        }
    }
    let typed = fold(typed);
    choices.retain(|choice| fold(choice).starts_with(&typed));
    choices
}

async fn call_helper(
    pipeline: &Arc<Pipeline>,
    request: &Request,
    helper: &Arc<Operation>,
    arguments: Map,
) -> Result<Items, Failure> {
    let mut request = request.for_helper(helper, JsonText::of(&arguments).ok());
    match Box::pin(pipeline.call(&mut request)).await {
        Answer::Reply(Reply::Items(items)) => Ok(items),
        Answer::Reply(Reply::Failed(failure)) => Err(*failure),
        // A helper is a read that asks nothing, and its type lets it return nothing else.
        Answer::Reply(Reply::Data { .. } | Reply::Content(_))
        | Answer::Replay(_)
        | Answer::Ask(_)
        | Answer::Task(_)
        | Answer::ForeignState
        | Answer::NotFound => Err(wrong_answer()),
    }
}

fn wrong_answer() -> Failure {
    Failure::hidden("a helper gave an answer of another kind", Ran::Yes)
}
