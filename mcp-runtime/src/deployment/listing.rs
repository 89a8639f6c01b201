//! Describes a tool, a resource or a prompt to clients. The text is written once for each deployment, and sent as it is.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::resource::ServedResource;
use crate::api::generated::param::Param;
use crate::api::generated::tool::Tool;
use crate::schema::added::{DRY_RUN_NOTICE, IDEMPOTENCY_KEY, has_dry_run};
use crate::schema::marks::property_order;
use crate::schema::portable::{portable, unportable_keys};
use crate::schema::{Document, Map, Schemas, Side, is_required, object, ordered};

/// What one deployment says of one operation.
pub(super) struct Listing<'a> {
    pub tool: &'a Tool,
    pub name: &'a str,
    pub title: Option<&'a str>,
    pub description: Option<&'a str>,
    pub open_world: Option<bool>,
    /// Whether the code or the config gives it a `confirm`.
    pub is_confirmed: bool,
    /// Whether the runtime has added `idempotency_key`.
    pub has_key: bool,
    /// What the config has for its `_meta`.
    pub meta: Option<&'a Map>,
    /// With their marks, which give the properties their order.
    pub schemas: &'a Schemas,
    /// Whether the schemas are listed as schemars wrote them, and not in their portable form.
    pub full_schemas: bool,
}

impl Listing<'_> {
    /// The JSON that stands for the tool in `tools/list`. `refuse` is told what clients would refuse.
    ///
    /// Parsing the text into a `Value` sorts the properties again, so pass it on as text.
    pub(super) fn of_tool(&self, view: Option<&str>, mut refuse: impl FnMut(String)) -> String {
        let Self { tool, name, title, schemas, full_schemas, .. } = *self;
        let schema =
            |document: &Document, side| if full_schemas { document.full() } else { portable(document, side) };
        let mut input = Cow::Borrowed(&schemas.input);
        // Every write would repeat these limits, which the UUID that it asks for always meets.
        for limit in ["minLength", "maxLength"].into_iter().filter(|_| self.has_key && !full_schemas) {
            input.to_mut().annotate_argument(IDEMPOTENCY_KEY, limit, None);
        }
        let input = schema(&input, Side::Input);
        if !full_schemas {
            for path in unportable_keys(&input, "") {
                refuse(format!(
                    "some clients refuse its argument `{path}`: rename the field to 1 to 64 ASCII letters, digits, `_`, `.` and `-`"
                ));
            }
        }
        let output = schemas.output.as_ref().map(|document| {
            let mut output = schema(document, Side::Output);
            if has_dry_run(tool) {
                output.entry("properties").or_insert_with(|| json!({}))[DRY_RUN_NOTICE] =
                    json!({ "type": "string" });
            }
            output
        });
        // Directories want all three written out. Where the code says nothing, they are the protocol's defaults.
        let hints = without_nulls(json!({
            "title": title,
            "readOnlyHint": tool.read_only,
            "destructiveHint": tool.destructive.unwrap_or(!tool.read_only),
            "idempotentHint": tool.idempotent,
            "openWorldHint": self.open_world.unwrap_or(true),
        }));
        let listed = without_nulls(json!({
            "name": name,
            "title": title,
            "description": self.description_of_tool(),
            "inputSchema": input,
            "outputSchema": output,
            "annotations": hints,
            "_meta": self.meta_with(view),
        }));
        ordered::to_text(&listed.into())
    }

    /// A model that does not know that a person will be asked asks first itself, or takes the wait for a failure.
    fn description_of_tool(&self) -> String {
        let own = self.description.unwrap_or(self.tool.method);
        if self.is_confirmed {
            let exception = if has_dry_run(self.tool) { ", unless it is a dry run" } else { "" };
            format!("{own}\nCalling it asks a person to approve{exception}.")
        } else if self.tool.params.iter().any(Param::is_ask) {
            format!("{own}\nCalling it may ask a person questions.")
        } else {
            own.to_owned()
        }
    }

    fn meta_with(&self, view: Option<&str>) -> Option<Map> {
        let Some(uri) = view else { return self.meta.cloned() };
        let mut meta = self.meta.cloned().unwrap_or_default();
        let mut ui = object(meta.remove("ui").unwrap_or_default());
        ui.insert("resourceUri".to_owned(), uri.into());
        // Older hosts read only the flat key, so the extension's own SDK writes both too.
        meta.extend([("ui".to_owned(), ui.into()), ("ui/resourceUri".to_owned(), uri.into())]);
        Some(meta)
    }

    /// The JSON that stands for a resource in `resources/list`, or for a template in `resources/templates/list`.
    pub(super) fn of_resource(&self, resource: &ServedResource) -> String {
        let listed = without_nulls(json!({
            (if resource.uri.is_fixed() { "uri" } else { "uriTemplate" }): resource.uri.written,
            "name": self.name,
            "title": self.title,
            "_meta": self.meta,
            "description": self.description,
            "mimeType": resource.mime_type,
        }));
        ordered::to_text(&listed.into())
    }

    /// The JSON that stands for a prompt in `prompts/list`. An argument has no schema there, so its
    /// description is the portable one, which says its limits in words.
    pub(super) fn of_prompt(&self) -> String {
        let input = portable(&self.schemas.input, Side::Input);
        let argument = |name: &str| {
            let description = input.get("properties").and_then(|all| all[name].get("description"));
            without_nulls(
                json!({ "name": name, "description": description, "required": is_required(&input, name) }),
            )
        };
        let listed = without_nulls(json!({
            "name": self.name,
            "title": self.title,
            "_meta": self.meta,
            "description": self.description,
            "arguments": property_order(&input).into_iter().map(argument).collect::<Vec<_>>(),
        }));
        ordered::to_text(&listed.into())
    }
}

fn without_nulls(members: Value) -> Map {
    let mut members = object(members);
    members.retain(|_, value| !value.is_null());
    members
}
