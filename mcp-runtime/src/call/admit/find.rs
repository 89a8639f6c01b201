//! Finds the operation that a request names, among those that its caller may use.

use std::sync::Arc;

use serde_json::Value;

use crate::api::context::CallKind;
use crate::call::failure::Failure;
use crate::call::request::{Request, Target};
use crate::deployment::operation::{Effect, Operation};
use crate::deployment::search::FIND_TOOLS;
use crate::deployment::search::proxy::{self, CALL_WRITE_TOOL, InnerCall};
use crate::deployment::table::Table;
use crate::json::JsonText;
use crate::text::cut;

pub(in crate::call) enum OperationLookup {
    Operation(Arc<Operation>),
    /// The request is wrong in a way that this step sees. It has no operation if a proxy tool's arguments cannot be read.
    Refused(Option<Arc<Operation>>, Box<Failure>),
    /// It does not exist, or is out of reach. For a tool called through a proxy tool, this has what the agent is told.
    Nothing(Option<Box<Failure>>),
}

impl OperationLookup {
    pub(in crate::call) fn operation(&self) -> Option<&Arc<Operation>> {
        match self {
            Self::Operation(operation) => Some(operation),
            Self::Refused(operation, _) => operation.as_ref(),
            Self::Nothing(_) => None,
        }
    }
}

/// For a resource, this also puts the variables of its URI into the request's `arguments`. For a
/// proxy tool, it makes the request that of the tool inside.
pub(in crate::call) fn find(table: &Table, request: &mut Request) -> OperationLookup {
    let found = match &request.target {
        Target::Tool => return find_tool(table, request),
        Target::Prompt => table.find_prompt(&request.name, &request.caller),
        Target::Helper(helper) => Some(helper).filter(|helper| helper.policy.admits(&request.caller)),
        Target::Resource => match table.find_resource(&request.name, &request.caller) {
            Some((operation, Ok(arguments))) => {
                request.arguments = JsonText::of(&arguments).ok();
                Some(operation)
            }
            Some((operation, Err(error))) => {
                return OperationLookup::Refused(
                    Some(operation.clone()),
                    Failure::invalid_arguments(CallKind::Resource, vec![error]).into(),
                );
            }
            None => None,
        },
    };
    found.cloned().map_or(OperationLookup::Nothing(None), OperationLookup::Operation)
}

fn find_tool(table: &Table, request: &mut Request) -> OperationLookup {
    let refusal = |errors| Box::new(Failure::invalid_arguments(CallKind::Tool, errors));
    // A request that has waited was opened on its first pass.
    if request.proxy_effect.is_none()
        && let Some(effect) = table.proxy_effect(&request.name, &request.caller)
    {
        match proxy::open(request.arguments.as_ref(), &table.config.ignore_arguments) {
            Ok(InnerCall { name, arguments }) => {
                (request.name, request.arguments, request.proxy_effect) = (name, arguments, Some(effect));
            }
            Err(errors) => return OperationLookup::Refused(None, refusal(errors)),
        }
    }
    let wrong_name = |error: String| refusal(vec![format!("name: {error}")]);
    match (table.find_tool(&request.name, &request.caller), request.proxy_effect) {
        (Some(tool), Some(Effect::Read)) if !tool.is_read() => {
            let error = format!("`{}` changes data, so call it with `{CALL_WRITE_TOOL}`", tool.name());
            OperationLookup::Refused(Some(tool.clone()), wrong_name(error))
        }
        (Some(tool), _) => OperationLookup::Operation(tool.clone()),
        (None, Some(_)) => {
            let name = Value::from(cut(&request.name, 80));
            OperationLookup::Nothing(Some(wrong_name(format!(
                "there is no tool {name}; `{FIND_TOOLS}` finds those that you can call"
            ))))
        }
        (None, None) => OperationLookup::Nothing(None),
    }
}
