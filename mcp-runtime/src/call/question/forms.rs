//! What a form or a request sends to the client, and how its answer is checked.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::approvals::PageForm;
use super::{Capability, InputRequest, InputResponse};
use crate::api::ask::{FormType, Query};
use crate::api::generated::erased::{Erased, erase};
use crate::arguments::{self, Decoded};
use crate::json::JsonText;
use crate::legible::without_needless_escapes;
use crate::schema::form::FormSchema;

/// Each type's form, made when it is first asked. The program's types are its bound.
static FORMS: Mutex<BTreeMap<TypeId, Arc<FormSchema>>> = Mutex::new(BTreeMap::new());

pub(super) const ELICITATION: &str = "elicitation/create";
const SAMPLING: &str = "sampling/createMessage";
const ROOTS: &str = "roots/list";

/// What goes out for a method's question, and the form that checks its answer. Fails with the author's mistake.
pub(super) fn request_of(query: Query) -> Result<(InputRequest, Option<Arc<FormSchema>>), String> {
    match query {
        Query::Confirm { message } => {
            Ok((InputRequest::Confirmation { message: without_needless_escapes(&message) }, None))
        }
        Query::Form { message, form } => {
            let form = form_of(form)?;
            let sent = PageForm { schema: form.schema.clone(), rules: form.rules.clone(), rejected: None };
            Ok((
                InputRequest::Form { message: without_needless_escapes(&message), form: sent.into() },
                Some(form),
            ))
        }
        Query::Request { method, .. } if ![SAMPLING, ROOTS, ELICITATION].contains(&&*method) => {
            Err(format!("a client cannot be sent `{method}`: use `{SAMPLING}`, `{ROOTS}` or `{ELICITATION}`"))
        }
        Query::Request { method, params } if !params.is_object() => {
            Err(format!("the `params` of `{method}` must be a JSON object"))
        }
        Query::Request { method, params } => Ok((InputRequest::Other { method, params }, None)),
    }
}

fn form_of(ty: FormType) -> Result<Arc<FormSchema>, String> {
    let forms = || FORMS.lock();
    if let Some(form) = forms().get(&ty.id) {
        return Ok(form.clone());
    }
    let form = Arc::new(FormSchema::new(ty).map_err(|why| format!("`{}` cannot be a form: {why}", ty.name))?);
    forms().insert(ty.id, form.clone());
    Ok(form)
}

/// The value that the method gets, and the JSON that it was made of. It fails with the validation errors.
pub(super) fn read(
    request: &InputRequest,
    form: Option<&FormSchema>,
    answer: &InputResponse,
    max_size: usize,
) -> Result<(Erased, Value), Vec<String>> {
    let (Some(form), InputResponse::Accepted(content)) = (form, answer) else {
        let result = result_of(request.text(), answer).filter(|_| form.is_none()).ok_or_else(Vec::new)?;
        return Ok((erase(result.clone()), result));
    };
    let sent = JsonText::of(content).map_err(|error| vec![error.to_string()])?;
    if sent.get().len() > max_size {
        return Err(vec![format!("it is over the limit of {} KiB", max_size >> 10)]);
    }
    let Decoded { arguments, mut params } = arguments::decode(&form.input, &[], Some(&sent))?;
    let value = params.values.pop().flatten().ok_or_else(Vec::new)?;
    Ok((value, arguments.json.parse().unwrap_or_default()))
}

/// What a client must have to be sent this request.
pub(super) fn needs_of(request: &InputRequest) -> Vec<Capability> {
    let InputRequest::Other { method, params } = request else { return vec![Capability::Forms] };
    match &**method {
        ELICITATION if params["mode"] == "url" => vec![Capability::Links],
        ELICITATION => vec![Capability::Forms],
        ROOTS => vec![Capability::Roots],
        _ => {
            let has_tools = !params["tools"].is_null() || !params["toolChoice"].is_null();
            let has_context = params["includeContext"].as_str().is_some_and(|context| context != "none");
            let needs = [
                Some(Capability::Sampling),
                has_tools.then_some(Capability::SamplingWithTools),
                has_context.then_some(Capability::SamplingWithContext),
            ];
            needs.into_iter().flatten().collect()
        }
    }
}

/// The client's result as the protocol writes it. `None` if the answer is no result of this method.
fn result_of(method: &str, answer: &InputResponse) -> Option<Value> {
    match answer {
        InputResponse::Accepted(content) => {
            (method == ELICITATION).then(|| json!({ "action": "accept", "content": content }))
        }
        InputResponse::Declined => (method == ELICITATION).then(|| json!({ "action": "decline" })),
        InputResponse::Cancelled => (method == ELICITATION).then(|| json!({ "action": "cancel" })),
        InputResponse::Missing(_) => None,
        InputResponse::Other(result) => {
            let fits = (method == SAMPLING && result.contains_key("content"))
                || (method == ROOTS && result.get("roots").is_some_and(Value::is_array));
            fits.then(|| result.clone().into())
        }
    }
}
