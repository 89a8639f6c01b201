//! What has to be known about a client, and what its profile is given to work with.

use std::path::PathBuf;

use serde_json::{Value, json};

/// How one client's configuration is written.
pub(crate) struct ClientProfile {
    pub title: &'static str,
    /// Where the configuration goes, in words that follow "add this to".
    pub file: &'static str,
    /// The file that `--write` changes unless it names one. `None` if there is no home folder to find it in.
    pub usual_file: fn() -> Option<PathBuf>,
    pub syntax: FileSyntax,
    /// The member of the file that has the servers, by name.
    pub servers_key: &'static str,
    /// Writes a server that is called over HTTP. For a client that cannot call one, this is the reason.
    pub http_entry: Result<fn(&HttpConnection) -> Value, &'static str>,
    /// Writes a server that the client starts.
    pub stdio_entry: fn(&StdioConnection) -> Value,
    /// What the client takes for the start of a variable, in a command or its arguments.
    pub variable_marks: &'static [&'static str],
    /// Whether it also looks for variables inside the value of a variable that it passes on.
    pub expands_values: bool,
    /// The other members that the file needs if a server is sent a key. It gets the server's name and the
    /// key's variable.
    pub key_declaration: fn(&str, &str) -> Value,
    /// Tells a person how the client gets the key, whose variable it is given.
    pub how_to_give_key: fn(&str) -> String,
    /// Tells a person how the client gets the variables, whose names it is given as one text.
    pub how_to_give_variables: fn(&str) -> String,
}

impl ClientProfile {
    /// The whole of a file that has this one server. `name` is the server's, as a person knows it.
    pub(crate) fn document(&self, name: &str, server: Value, key_variable: Option<&str>) -> Value {
        let mut document =
            key_variable.map_or_else(|| json!({}), |variable| (self.key_declaration)(name, variable));
        let id = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        document[self.servers_key] = Value::from_iter([(id, server)]);
        document
    }
}

#[derive(Clone, Copy)]
pub(crate) enum FileSyntax {
    Json,
    Toml,
}

/// How any client calls the deployment over HTTP.
pub(crate) struct HttpConnection {
    pub url: String,
    /// The variable with the API key that it must send as its bearer token, if it must send one.
    pub key_variable: Option<String>,
}

/// How any client starts this program to serve the deployment.
pub(crate) struct StdioConnection {
    pub command: String,
    pub args: Vec<String>,
    /// The variables to pass on, in the order of their names.
    pub variables: Vec<PassedVariable>,
}

/// An environment variable that the config reads.
pub(crate) struct PassedVariable {
    pub name: String,
    /// Whether every use of it has a fallback.
    pub is_optional: bool,
}
