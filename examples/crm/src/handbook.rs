//! The company's rules, with full-text search.

use mcp_runtime::{Page, PageRequest, mcp_api};
use rusqlite::{Row, params};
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

/// The company's rules on delivery, payment, discounts and returns. Look there before you make a
/// client a promise.
#[mcp_api(include_in_mcp = true, scopes = ["crm:read"])]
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
}

fn from_row(row: &Row) -> rusqlite::Result<Article> {
    Ok(Article { title: row.get("title")?, body: row.get("body")? })
}
