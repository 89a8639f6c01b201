//! Files that are kept with a client.

use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_runtime::{Content, Page, PageRequest, Resource, mcp_api};
use rusqlite::{Connection, OptionalExtension, Row, params};
use schemars::JsonSchema;
use serde::Serialize;

use crate::clients;
use crate::database::{Database, select_page};
use crate::error::CrmError;

/// The images that models commonly take. Any other, such as an SVG, goes out as a file.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const COLUMNS: &str = "id, file_name, mime_type, length(bytes)";
/// How many files the list of resources has. An older one is still read at its URI.
const MAX_LISTED: u32 = 200;

/// A file, without its content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Attachment {
    /// What other tools take as `attachment_id`.
    pub id: u32,
    /// The name that it was uploaded under.
    pub file_name: String,
    /// Its media type.
    pub mime_type: String,
    /// Its size in bytes.
    pub size: u32,
}

/// The attachments API.
pub struct Attachments(Database);

/// Files that are kept with a client, such as contracts and logos.
#[mcp_api(include_in_mcp = true, scopes = ["crm:read"], open_world = false)]
impl Attachments {
    /// Works on this database.
    pub fn new(database: Database) -> Self {
        Self(database)
    }

    /// Lists a client's files, oldest first, without their content.
    #[mcp_tool(read_only, rest = "GET /clients/{client_id}/attachments")]
    pub fn list(
        &self,
        /// An id from the list of clients.
        #[mcp(example = 1)]
        client_id: u32,
        #[mcp(inject)] page: PageRequest,
    ) -> Result<Page<Attachment>, CrmError> {
        let query = format!("SELECT {COLUMNS} FROM attachments WHERE client_id = ?1 ORDER BY id");
        self.0.read(|db| {
            clients::find(db, client_id)?;
            Ok(select_page(db, &query, params![client_id], page, from_row)?)
        })
    }

    /// Returns a file's content: an image as an image, anything else as an embedded resource.
    #[mcp_tool(read_only, rest = "GET /attachments/{attachment_id}")]
    #[mcp_resource(uri = "crm://attachments/{attachment_id}", list = newest)]
    pub fn download(
        &self,
        /// An id from the list of a client's files.
        #[mcp(example = 1)]
        attachment_id: u32,
    ) -> Result<Content, CrmError> {
        let query = "SELECT mime_type, bytes FROM attachments WHERE id = ?1";
        let (mime_type, bytes): (String, Vec<u8>) = self.0.read(|db| {
            let file = db.query_one(query, [attachment_id], |row| row.try_into()).optional()?;
            file.ok_or(CrmError::NotFound("attachment", attachment_id))
        })?;
        Ok(if IMAGE_TYPES.contains(&mime_type.as_str()) {
            Content::image(bytes, mime_type)
        } else {
            Content::file(uri(attachment_id), bytes, mime_type)
        })
    }

    /// The newest files of all clients, for a person to pick from.
    pub fn newest(&self) -> Result<Vec<Resource>, CrmError> {
        let query = "SELECT attachments.id, file_name, mime_type, clients.name
                     FROM attachments JOIN clients ON clients.id = client_id
                     ORDER BY attachments.id DESC LIMIT ?1";
        let entry = |row: &Row| {
            let (id, file_name, mime_type, client): (u32, String, String, String) = row.try_into()?;
            Ok(Resource::new(uri(id), file_name).with_mime_type(mime_type).with_description(client))
        };
        self.0.read(|db| Ok(db.prepare(query)?.query_map([MAX_LISTED], entry)?.collect::<Result<_, _>>()?))
    }

    /// Keeps a file of up to 1.5 MB with a client.
    #[mcp_tool(destructive = false, scopes = ["crm:write"], rest = "POST /clients/{client_id}/attachments")]
    pub fn upload(
        &self,
        /// An id from the list of clients.
        client_id: u32,
        /// The name to list it under.
        #[mcp(length(min = 1, max = 120), example = "contract.pdf")]
        file_name: &str,
        /// Its media type, in lower case.
        #[mcp(length(max = 120), pattern("^[a-z]+/[a-z0-9.+-]+$"), example = "application/pdf")]
        mime_type: &str,
        /// Its content, in standard base64.
        #[mcp(length(min = 1, max = 2_000_000), sensitive)]
        base64: &str,
    ) -> Result<Attachment, CrmError> {
        let bytes = BASE64_STANDARD.decode(base64).map_err(|_| CrmError::NotBase64)?;
        let insert = format!(
            "INSERT INTO attachments (client_id, file_name, mime_type, bytes) VALUES (?1, ?2, ?3, ?4)
             RETURNING {COLUMNS}"
        );
        self.0.write(|db| {
            clients::find(db, client_id)?;
            Ok(db.query_one(&insert, params![client_id, file_name, mime_type, bytes], from_row)?)
        })
    }
}

/// Links to a client's newest files.
pub(crate) fn links(db: &Connection, client_id: u32, most: u32) -> rusqlite::Result<Vec<Content>> {
    let query = "SELECT id, file_name FROM attachments WHERE client_id = ?1 ORDER BY id DESC LIMIT ?2";
    let link = |row: &Row| Ok(Content::link(uri(row.get(0)?), row.get::<_, String>(1)?));
    db.prepare(query)?.query_map([client_id, most], link)?.collect()
}

fn uri(id: u32) -> String {
    format!("crm://attachments/{id}")
}

fn from_row(row: &Row) -> rusqlite::Result<Attachment> {
    Ok(Attachment { id: row.get(0)?, file_name: row.get(1)?, mime_type: row.get(2)?, size: row.get(3)? })
}
