//! Describes a tool to clients. Written once for each deployment, and sent as it is.

use serde_json::{Value, json};

use super::entry::Entry;
use crate::schema::portable::{Side, portable, unportable_keys};
use crate::schema::{Document, Map, Schemas, object};

pub fn write(entry: &Entry, schemas: &Schemas, full_schemas: bool, mut refuse: impl FnMut(String)) -> String {
    let schema =
        |document: &Document, side| if full_schemas { document.full() } else { portable(document, side) };
    let input = schema(&schemas.input, Side::Input);
    if !full_schemas {
        for path in unportable_keys(&input, "") {
            refuse(format!(
                "some clients refuse its argument `{path}`: rename the field to 1 to 64 ASCII letters, digits, `_`, `.` and `-`"
            ));
        }
    }
    let tool = entry.tool;
    let hints = given(json!({
        "readOnlyHint": tool.read_only,
        "destructiveHint": tool.destructive,
        "idempotentHint": tool.idempotent,
        "openWorldHint": tool.open_world,
    }));
    Value::from(given(json!({
        "name": entry.name(),
        "title": tool.title,
        "description": entry.description.as_deref().unwrap_or(tool.method),
        "inputSchema": input,
        "outputSchema": schemas.output.as_ref().map(|document| schema(document, Side::Output)),
        "annotations": hints,
    })))
    .to_string()
}

fn given(members: Value) -> Map {
    let mut members = object(members);
    members.retain(|_, value| !value.is_null());
    members
}
