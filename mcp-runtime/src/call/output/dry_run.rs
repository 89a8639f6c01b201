//! Says in a dry run's result that it is one.
//!
//! Some agents give their model only a result's text, and others only its data. So the notice is in both.

use super::reply::{Part, Reply};
use crate::schema::added::DRY_RUN_NOTICE;

const NOTICE: &str = "Nothing was changed. This only shows what the call would do.";

pub(super) fn with_notice(reply: Reply) -> Reply {
    match reply {
        Reply::Data { json, text } => {
            let members = json.strip_prefix('{').unwrap_or("}").trim_start();
            let comma = if members.starts_with('}') { "" } else { "," };
            Reply::Data {
                json: format!(r#"{{"{DRY_RUN_NOTICE}":"{NOTICE}"{comma}{members}"#),
                text: text.map(|text| format!("{NOTICE}\n\n{text}")),
            }
        }
        Reply::Content(mut parts) => {
            parts.retain(|part| !matches!(part, Part::Text(text) if text == super::DONE));
            parts.insert(0, Part::Text(NOTICE.to_owned()));
            Reply::Content(parts)
        }
        Reply::Items(_) | Reply::Failed(_) => reply,
    }
}
