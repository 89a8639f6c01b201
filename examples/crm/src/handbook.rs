//! The company's rules, with full-text search.

use mcp_runtime::{Content, Page, PageRequest, Resource, mcp_api};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rusqlite::{Connection, OptionalExtension, Row, params};
use schemars::JsonSchema;
use serde::Serialize;

use crate::database::{Database, select_page};
use crate::error::CrmError;

/// One topic of the handbook.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Article {
    /// The topic.
    pub title: String,
    /// The whole text.
    pub body: String,
}

/// The handbook API.
pub struct Handbook(Database);

/// The company's rules and policies on delivery, payment, discounts and returns. Search them before
/// you make a client a promise.
#[mcp_api(include_in_mcp = true, scopes = ["crm:read"], open_world = false)]
impl Handbook {
    /// Works on this database.
    pub fn new(database: Database) -> Self {
        Self(database)
    }

    /// Lists the handbook's articles in order of title.
    #[mcp_tool(read_only)]
    pub fn list(&self, #[mcp(inject)] page: PageRequest) -> Result<Page<Article>, CrmError> {
        let query = "SELECT title, body FROM handbook ORDER BY title";
        self.0.read(|db| Ok(select_page(db, query, &[], page, from_row)?))
    }

    /// Finds the handbook's articles that have any of the words, best match first.
    #[mcp_tool(read_only)]
    pub fn search(
        &self,
        /// A few English words. "Refunds" also finds "refunded".
        #[mcp(length(min = 1, max = 200), example = "refund damaged goods")]
        words: &str,
        #[mcp(inject)] page: PageRequest,
    ) -> Result<Page<Article>, CrmError> {
        // In quotes, a word such as NOT is not an operator of the search syntax.
        let words: Vec<String> =
            words.split(|c: char| !c.is_alphanumeric()).map(|word| format!("\"{word}\"")).collect();
        let query = "SELECT title, body FROM handbook WHERE handbook MATCH ?1 ORDER BY rank, title";
        self.0.read(|db| Ok(select_page(db, query, params![words.join(" OR ")], page, from_row)?))
    }

    /// One article of the handbook.
    #[mcp_resource(uri = "crm://handbook/{title}", mime_type = "text/markdown", list = articles)]
    pub fn article(
        &self,
        /// The article's topic. The case of A to Z is ignored.
        #[mcp(complete = titles)]
        title: &str,
    ) -> Result<Option<String>, CrmError> {
        Ok(self.0.read(|db| Ok(find(db, title)?))?.map(|article| article.markdown()))
    }

    /// Every article, for a person to pick from.
    pub fn articles(&self) -> Result<Vec<Resource>, CrmError> {
        Ok(self.titles("")?.into_iter().map(|title| Resource::new(uri(&title), title)).collect())
    }

    /// The titles that contain what a person has typed.
    pub fn titles(&self, typed: &str) -> Result<Vec<String>, CrmError> {
        self.0.read(|db| Ok(titles_with(db, typed)?))
    }
}

impl Article {
    /// The article as its resource has it.
    pub(crate) fn file(&self) -> Content {
        Content::file(uri(&self.title), self.markdown(), "text/markdown")
    }

    fn markdown(&self) -> String {
        format!("# {}\n\n{}\n", self.title, self.body)
    }
}

pub(crate) fn find(db: &Connection, title: &str) -> rusqlite::Result<Option<Article>> {
    db.query_row("SELECT title, body FROM handbook WHERE title = ?1 COLLATE NOCASE", [title], from_row)
        .optional()
}

pub(crate) fn titles_with(db: &Connection, text: &str) -> rusqlite::Result<Vec<String>> {
    let query = "SELECT title FROM handbook WHERE instr(lower(title), lower(?1)) ORDER BY title";
    db.prepare(query)?.query_map([text], |row| row.get(0))?.collect()
}

fn uri(title: &str) -> String {
    format!("crm://handbook/{}", utf8_percent_encode(title, NON_ALPHANUMERIC))
}

fn from_row(row: &Row) -> rusqlite::Result<Article> {
    Ok(Article { title: row.get("title")?, body: row.get("body")? })
}
