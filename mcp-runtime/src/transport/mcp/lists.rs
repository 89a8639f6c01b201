//! Answers the requests for lists: of tools, resources, templates and prompts.

use std::sync::Arc;

use rmcp::ErrorData;
use serde::Serialize;
use serde_json::{Value, json};

use super::client::Revision;
use super::request::ListKind;
use super::wire::{self, Caching};
use crate::api::resource::Resource;
use crate::call::browse::{self, Position, ResourcePage};
use crate::call::{Pipeline, Request};
use crate::deployment::table::Table;
use crate::running::Generation;
use crate::schema::Map;

/// The key in an empty list's `_meta` that says why a valid token reaches nothing.
pub(crate) const NO_REACH: &str = "mcp-runtime/no-reach";

/// How long a client may keep a list that only the config can change.
const TTL_MS: u64 = 60_000;

pub(super) async fn answer(
    id: &Value,
    generation: &Generation,
    request: &Request,
    list: ListKind,
    cursor: Option<String>,
    revision: Revision,
) -> Result<Vec<u8>, ErrorData> {
    // Some clients ask for a first page with `""`.
    let cursor = cursor.filter(|cursor| !cursor.is_empty());
    let pipeline = &generation.pipeline;
    let table = &pipeline.table;
    let caller = &request.caller;
    let (key, listings): (_, Vec<&str>) = match list {
        ListKind::Tools => {
            ("tools", table.tool_list(caller).into_iter().map(|(_, listing)| listing).collect())
        }
        ListKind::Prompts => {
            ("prompts", table.visible_prompts(caller).map(|prompt| &*prompt.listing).collect())
        }
        ListKind::Templates => (
            "resourceTemplates",
            table.visible_templates(caller).map(|template| &*template.listing).collect(),
        ),
        ListKind::Resources => {
            return Box::pin(page_of_resources(id, pipeline, request, cursor, revision)).await;
        }
    };
    // The code and the config decide these lists, and they come whole.
    if cursor.is_some() {
        return Err(foreign_cursor());
    }
    Ok(wire::cacheable(id, revision, caching_of(table), key, |out| {
        write_listings(out, &listings);
        if let Some(cause) = generation.why_no_reach(caller).filter(|_| listings.is_empty()) {
            out.extend_from_slice(br#","_meta":"#);
            wire::write(out, &json!({ NO_REACH: cause }));
        }
    }))
}

fn caching_of(table: &Table) -> Caching {
    Caching { ttl_ms: TTL_MS, is_private: table.is_private() }
}

fn write_listings(out: &mut Vec<u8>, listings: &[&str]) {
    out.reserve(listings.iter().map(|listing| listing.len() + 1).sum::<usize>() + 8);
    out.push(b'[');
    for (index, listing) in listings.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        out.extend_from_slice(listing.as_bytes());
    }
    out.push(b']');
}

async fn page_of_resources(
    id: &Value,
    pipeline: &Arc<Pipeline>,
    request: &Request,
    cursor: Option<String>,
    revision: Revision,
) -> Result<Vec<u8>, ErrorData> {
    let from = match cursor {
        None => Position::default(),
        Some(cursor) => Position::read(&cursor).ok_or_else(foreign_cursor)?,
    };
    let ResourcePage { resources, next } = browse::list_resources(pipeline, request, from).await;
    let table = &pipeline.table;
    let runs_code = table.resources.iter().any(|operation| operation.list().is_some());
    let caching = if runs_code { Caching::NEVER } else { caching_of(table) };
    Ok(wire::cacheable(id, revision, caching, "resources", |out| {
        wire::write(out, &resources.iter().map(ListedResource::from).collect::<Vec<_>>());
        if let Some(next) = next {
            out.extend_from_slice(format!(r#","nextCursor":"{next}""#).as_bytes());
        }
    }))
}

fn foreign_cursor() -> ErrorData {
    ErrorData::invalid_params("this cursor is not from this server; list again without one", None)
}

/// A [`Resource`] as the protocol writes it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListedResource<'a> {
    uri: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mime_type: Option<&'a str>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<&'a Map>,
}

impl<'a> From<&'a Resource> for ListedResource<'a> {
    fn from(resource: &'a Resource) -> Self {
        let Resource { uri, name, title, description, mime_type, meta } = resource;
        Self {
            uri,
            name,
            title: title.as_deref(),
            description: description.as_deref(),
            mime_type: mime_type.as_deref(),
            meta: meta.as_ref(),
        }
    }
}
