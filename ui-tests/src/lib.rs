//! A library whose only dependency is the runtime, under another name and with strict lints.
//!
//! `tests/it/accepted` holds the other forms that must compile, and `tests/refused` those that must
//! not. After changing a message, run `TRYBUILD=overwrite cargo test --workspace --test it` and read
//! the diff.
#![deny(missing_docs, unused, rust_2018_idioms, clippy::pedantic)]
#![allow(unused_extern_crates, reason = "they rename crates")]

// With the usual name taken, an expansion that ignores `crate` does not compile.
extern crate core as mcp_runtime;
extern crate mcp_runtime as renamed;

use std::fmt;

use renamed::{Caller, McpError, mcp_api};

/// Why a word was not found.
#[derive(Debug, McpError)]
#[mcp(crate = renamed)]
pub enum LookupError {
    /// The glossary lacks it.
    Unknown(String),
    /// The glossary is empty.
    #[mcp(internal)]
    Empty,
}

impl fmt::Display for LookupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

/// A list of words.
pub struct Glossary(pub Vec<String>);

#[mcp_api(include_in_mcp = true, crate = renamed)]
impl Glossary {
    /// Finds a word.
    ///
    /// # Errors
    /// When it is not there.
    #[mcp_tool(read_only, outputs(position, caller))]
    pub fn find(
        &self,
        /// The word to find.
        #[mcp(length(min = 1), example = "tool")]
        word: &str,
        #[mcp(default = 0)] skip: usize,
        #[mcp(inject)] caller: &Caller,
    ) -> Result<(usize, String), LookupError> {
        self.0.first().ok_or(LookupError::Empty)?;
        let position = self.0.iter().skip(skip).position(|known| known == word);
        Ok((position.ok_or_else(|| LookupError::Unknown(word.to_owned()))?, caller.subject().to_owned()))
    }

    /// Counts the words.
    #[mcp_tool(read_only)]
    pub async fn count(&self) -> usize {
        std::future::ready(self.0.len()).await
    }
}
