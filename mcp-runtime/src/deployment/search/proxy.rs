//! The two tools through which an agent calls one that is not in its list.
//!
//! There are two so that a client can go on telling reads from writes, as when it asks its user about writes only.

use std::sync::LazyLock;

use serde_json::json;

use crate::deployment::operation::Effect;
use crate::json::{Json, JsonText, Node, Type, scalar};
use crate::schema::added::{CLIENT_KEYS, IDEMPOTENCY_KEY, POLL_ID};
use crate::schema::marks::ORDER;
use crate::schema::ordered;
use crate::text::cut;

pub(crate) const CALL_READ_TOOL: &str = "call_read_tool";
pub(crate) const CALL_WRITE_TOOL: &str = "call_write_tool";

/// The most that the proxy tool with this name may do. `None` for any other name.
pub(crate) fn effect_of(name: &str) -> Option<Effect> {
    match name {
        CALL_READ_TOOL => Some(Effect::Read),
        CALL_WRITE_TOOL => Some(Effect::Write),
        _ => None,
    }
}

/// The proxy tool's name, and the JSON that stands for it in `tools/list`.
pub(crate) fn listed(effect: Effect) -> (&'static str, &'static str) {
    static OF_READS: LazyLock<String> = LazyLock::new(|| listing(CALL_READ_TOOL, true));
    static OF_WRITES: LazyLock<String> = LazyLock::new(|| listing(CALL_WRITE_TOOL, false));
    match effect {
        Effect::Read => (CALL_READ_TOOL, &OF_READS),
        Effect::Write => (CALL_WRITE_TOOL, &OF_WRITES),
    }
}

fn listing(name: &str, is_read: bool) -> String {
    ordered::to_text(&json!({
        "name": name,
        "description": format!("Calls a tool that find_tools has found, and whose read_only is {is_read}."),
        "annotations": { "readOnlyHint": is_read, "destructiveHint": !is_read, "openWorldHint": true },
        "inputSchema": {
            "type": "object",
            "properties": {
                "name": { "type": "string", "description": "The tool's name." },
                "arguments": {
                    "type": "object",
                    "additionalProperties": true,
                    "description": "All of the tool's arguments, as its input_schema describes them.",
                },
            },
            "required": ["name"],
            ORDER: ["name", "arguments"],
        },
    }))
}

/// The call that a proxy tool's arguments hold.
pub(crate) struct InnerCall {
    pub name: String,
    /// Exactly as they were sent. The inner tool checks and repairs them.
    pub arguments: Option<JsonText>,
}

/// Fails with the validation errors, formatted as for any tool's arguments. They repeat no value, since
/// nothing says yet which are sensitive. `ignored` has the keys to drop.
pub(crate) fn open(sent: Option<&JsonText>, ignored: &[String]) -> Result<InnerCall, Vec<String>> {
    const NO_NAME: &str = "name: missing, expected the name of a tool as a string";
    // As for any tool, the whole may come as JSON in a string. The limit on depth is left to the inner tool, so that it is the same as in a direct call.
    let sent = sent.map(|sent| scalar::string(sent.get()).unwrap_or(sent.get().into()));
    let json = sent.as_ref().and_then(|sent| Json::parse(sent, usize::MAX).ok());
    let Some(root) = json.as_ref().map(Json::root).filter(|root| root.ty() == Type::Object) else {
        return Err(vec![NO_NAME.to_owned()]);
    };
    // A direct call drops an ignored key only if its tool does not take it, and the runtime's own can be any tool's.
    let is_ignored = |key: &str| {
        CLIENT_KEYS.contains(&key)
            || (ignored.iter().any(|own| own == key) && ![IDEMPOTENCY_KEY, POLL_ID].contains(&key))
    };
    let mut name = None;
    let mut arguments = None;
    for (key, value) in root.members() {
        let key = key.string().unwrap_or_default();
        let slot = match &*key {
            "name" => &mut name,
            "arguments" => &mut arguments,
            other if is_ignored(other) => continue,
            // It may be a `dry_run` or an `idempotency_key`, and a call without it would be another call.
            other => {
                let valid =
                    "the valid keys are `name` and `arguments`, and the tool's own go inside `arguments`";
                return Err(vec![format!("{:?}: unknown key; {valid}", cut(other, 60))]);
            }
        };
        if slot.replace(value).is_some() {
            return Err(vec![format!("{key}: given more than once; send it once")]);
        }
    }
    Ok(InnerCall {
        name: name.and_then(Node::string).ok_or_else(|| vec![NO_NAME.to_owned()])?.into_owned(),
        arguments: arguments.map(Node::to_text),
    })
}
