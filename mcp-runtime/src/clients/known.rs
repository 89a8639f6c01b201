//! The clients, and the profile of each one's configuration.
//!
//! To add a client, name it in [`ClientName`], and write its [`ClientProfile`].

use std::env::home_dir;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::profile::{ClientProfile, FileSyntax, HttpConnection, PassedVariable, StdioConnection};

#[derive(Clone, Copy)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum ClientName {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
    GeminiCli,
    Opencode,
}

impl ClientName {
    pub(crate) const ALL: [Self; 7] = [
        Self::ClaudeCode,
        Self::ClaudeDesktop,
        Self::Cursor,
        Self::Vscode,
        Self::Codex,
        Self::GeminiCli,
        Self::Opencode,
    ];

    pub(crate) fn profile(self) -> &'static ClientProfile {
        match self {
            Self::ClaudeCode => &CLAUDE_CODE,
            Self::ClaudeDesktop => &CLAUDE_DESKTOP,
            Self::Cursor => &CURSOR,
            Self::Vscode => &VSCODE,
            Self::Codex => &CODEX,
            Self::GeminiCli => &GEMINI_CLI,
            Self::Opencode => &OPENCODE,
        }
    }
}

const CLAUDE_CODE: ClientProfile = ClientProfile {
    title: "Claude Code",
    file: ".mcp.json in the project's root",
    usual_file: || Some(".mcp.json".into()),
    syntax: FileSyntax::Json,
    servers_key: "mcpServers",
    http_entry: Ok(|http| with_key_header(json!({ "type": "http", "url": http.url }), http, "")),
    stdio_entry: |stdio| {
        let entry = json!({ "command": stdio.command, "args": stdio.args, "type": "stdio" });
        with_env(entry, stdio, shell_reference)
    },
    variable_marks: &["${"],
    expands_values: false,
    key_declaration: no_declaration,
    how_to_give_key: set_key_variable,
    how_to_give_variables: set_variables,
};

const CLAUDE_DESKTOP_FILE: &str = "claude_desktop_config.json";

const CLAUDE_DESKTOP: ClientProfile = ClientProfile {
    title: "Claude Desktop",
    file: "claude_desktop_config.json (Settings > Developer > Edit Config), then restart it",
    usual_file: claude_desktop_file,
    syntax: FileSyntax::Json,
    servers_key: "mcpServers",
    http_entry: Err("Claude Desktop's file takes no URL (a public one can be added as a connector)"),
    stdio_entry: |stdio| {
        let entry = json!({ "command": stdio.command, "args": stdio.args });
        with_env(entry, stdio, |variable| format!("<value of {}>", variable.name))
    },
    variable_marks: &[],
    expands_values: false,
    key_declaration: no_declaration,
    how_to_give_key: set_key_variable,
    how_to_give_variables: |names| {
        format!("Claude Desktop fills in no variables: write the value of {names} into `env`")
    },
};

const CURSOR: ClientProfile = ClientProfile {
    title: "Cursor",
    file: ".cursor/mcp.json in the project, or ~/.cursor/mcp.json",
    usual_file: || Some(".cursor/mcp.json".into()),
    syntax: FileSyntax::Json,
    servers_key: "mcpServers",
    http_entry: Ok(|http| with_key_header(json!({ "url": http.url }), http, "env:")),
    stdio_entry: editor_stdio_entry,
    variable_marks: &["${"],
    expands_values: false,
    key_declaration: no_declaration,
    how_to_give_key: set_key_variable,
    how_to_give_variables: set_variables,
};

const VSCODE: ClientProfile = ClientProfile {
    title: "VS Code",
    file: ".vscode/mcp.json in the workspace",
    usual_file: || Some(".vscode/mcp.json".into()),
    syntax: FileSyntax::Json,
    servers_key: "servers",
    http_entry: Ok(|http| with_key_header(json!({ "type": "http", "url": http.url }), http, "input:")),
    stdio_entry: editor_stdio_entry,
    variable_marks: &["${"],
    expands_values: false,
    key_declaration: |name, variable| {
        let description = format!("API key for {name}");
        let input =
            json!({ "type": "promptString", "id": variable, "description": description, "password": true });
        json!({ "inputs": [input] })
    },
    how_to_give_key: |_| "VS Code asks for it once".to_owned(),
    how_to_give_variables: set_variables,
};

const CODEX: ClientProfile = ClientProfile {
    title: "Codex",
    file: "~/.codex/config.toml",
    usual_file: || {
        Some(folder_in("CODEX_HOME").or_else(|| Some(home_dir()?.join(".codex")))?.join("config.toml"))
    },
    syntax: FileSyntax::Toml,
    servers_key: "mcp_servers",
    http_entry: Ok(|http| {
        let mut entry = json!({ "url": http.url });
        if let Some(variable) = &http.key_variable {
            entry["bearer_token_env_var"] = variable.as_str().into();
        }
        entry
    }),
    stdio_entry: |stdio| {
        let mut entry = json!({ "command": stdio.command, "args": stdio.args });
        if !stdio.variables.is_empty() {
            entry["env_vars"] = stdio.variables.iter().map(|variable| variable.name.as_str()).collect();
        }
        entry
    },
    variable_marks: &[],
    expands_values: false,
    key_declaration: no_declaration,
    how_to_give_key: set_key_variable,
    how_to_give_variables: set_variables,
};

const GEMINI_CLI: ClientProfile = ClientProfile {
    title: "Gemini CLI",
    file: ".gemini/settings.json in the project, or ~/.gemini/settings.json",
    usual_file: || Some(".gemini/settings.json".into()),
    syntax: FileSyntax::Json,
    servers_key: "mcpServers",
    http_entry: Ok(|http| with_key_header(json!({ "type": "http", "url": http.url }), http, "")),
    stdio_entry: |stdio| {
        with_env(json!({ "command": stdio.command, "args": stdio.args }), stdio, shell_reference)
    },
    // It fills in `$NAME` as well as `${NAME}`.
    variable_marks: &["$"],
    expands_values: true,
    key_declaration: no_declaration,
    how_to_give_key: set_key_variable,
    how_to_give_variables: |names| {
        format!("{}, with no `$` in a value: Gemini CLI would take it for a variable", set_variables(names))
    },
};

const OPENCODE: ClientProfile = ClientProfile {
    title: "opencode",
    file: "opencode.json in the project's root, or ~/.config/opencode/opencode.json",
    usual_file: || {
        Some(
            Some(PathBuf::from("opencode.jsonc"))
                .filter(|file| file.exists())
                .unwrap_or("opencode.json".into()),
        )
    },
    syntax: FileSyntax::Json,
    servers_key: "mcp",
    http_entry: Ok(|http| {
        let mut entry = json!({ "type": "remote", "url": http.url });
        if let Some(variable) = &http.key_variable {
            entry["headers"] = json!({ "Authorization": format!("Bearer {{env:{variable}}}") });
        }
        entry
    }),
    // The entry names no variables, as opencode passes on its whole environment. Naming them would do
    // harm: it pastes their values into the file's text, which a quote or a backslash then breaks.
    stdio_entry: |stdio| {
        let command: Vec<&String> = std::iter::once(&stdio.command).chain(&stdio.args).collect();
        json!({ "type": "local", "command": command })
    },
    variable_marks: &["{env:", "{file:"],
    expands_values: false,
    key_declaration: no_declaration,
    how_to_give_key: set_key_variable,
    how_to_give_variables: set_variables,
};

fn claude_desktop_file() -> Option<PathBuf> {
    Some(packaged_claude_desktop_folder().or_else(claude_desktop_folder)?.join(CLAUDE_DESKTOP_FILE))
}

/// Windows gives an app that is installed from an MSIX package a private copy of `%APPDATA%`.
fn packaged_claude_desktop_folder() -> Option<PathBuf> {
    let packages = folder_in("LOCALAPPDATA")?.join("Packages").read_dir().ok()?;
    packages
        .flatten()
        .filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"))
        .map(|package| package.path().join("LocalCache").join("Roaming").join("Claude"))
        .filter(|folder| folder.is_dir())
        .max_by_key(|folder| folder.join(CLAUDE_DESKTOP_FILE).is_file())
}

fn claude_desktop_folder() -> Option<PathBuf> {
    let settings = cfg_select! {
        windows => folder_in("APPDATA"),
        target_os = "macos" => home_dir().map(|home| home.join("Library/Application Support")),
        _ => folder_in("XDG_CONFIG_HOME").or_else(|| Some(home_dir()?.join(".config"))),
    };
    Some(settings?.join("Claude"))
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Cursor and VS Code write a started server alike.
fn editor_stdio_entry(stdio: &StdioConnection) -> Value {
    let entry = json!({ "command": stdio.command, "args": stdio.args, "type": "stdio" });
    with_env(entry, stdio, |variable| format!("${{env:{}}}", variable.name))
}

/// Adds the header that sends the key, if one is needed. `source` is what the client wants before
/// the name of the key's variable, such as `env:`.
fn with_key_header(mut entry: Value, http: &HttpConnection, source: &str) -> Value {
    if let Some(variable) = &http.key_variable {
        entry["headers"] = json!({ "Authorization": format!("Bearer ${{{source}{variable}}}") });
    }
    entry
}

/// Adds `env`, if there are variables. `reference` writes what the client takes for one's value.
fn with_env(mut entry: Value, stdio: &StdioConnection, reference: fn(&PassedVariable) -> String) -> Value {
    if !stdio.variables.is_empty() {
        entry["env"] = stdio.variables.iter().map(|variable| (&variable.name, reference(variable))).collect();
    }
    entry
}

/// Refers to a variable as a shell does. An optional one that is not set becomes the empty text.
fn shell_reference(PassedVariable { name, is_optional }: &PassedVariable) -> String {
    if *is_optional { format!("${{{name}:-}}") } else { format!("${{{name}}}") }
}

fn no_declaration(_server: &str, _variable: &str) -> Value {
    json!({})
}

fn set_key_variable(variable: &str) -> String {
    format!("set `{variable}` to it where the client starts")
}

fn set_variables(names: &str) -> String {
    format!("set {names} where the client starts")
}
