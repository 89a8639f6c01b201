//! A database of the test's own, and the program pointed at it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crm::database::Database;
use mcp_runtime::Caller;
use serde_json::Value;
use tempfile::TempDir;

pub struct Crm {
    pub folder: TempDir,
    pub config: PathBuf,
}

impl Crm {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            config: Path::new(env!("CARGO_MANIFEST_DIR")).join("mcp.toml"),
        }
    }

    pub fn file(&self) -> PathBuf {
        self.folder.path().join("crm.sqlite")
    }

    pub fn database(&self) -> Database {
        Database::open(&self.file()).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_crm"));
        command.args(arguments).arg("--config").arg(&self.config).env("CRM_DATABASE", self.file());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// What a command that has to succeed prints with `--format json`.
    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[arguments, &["--format", "json"]].concat());
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The whole MCP result of a call that has to succeed.
    pub fn result(&self, deployment: &str, tool: &str, arguments: &Value) -> Value {
        self.json(&["call", deployment, tool, &arguments.to_string()])
    }

    pub fn data(&self, deployment: &str, tool: &str, arguments: &Value) -> Value {
        self.result(deployment, tool, arguments)["structuredContent"].take()
    }

    /// The error of a call that has to fail.
    pub fn error(&self, deployment: &str, tool: &str, arguments: &Value) -> String {
        let output = self.run(&["call", deployment, tool, &arguments.to_string()]);
        assert!(!output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

pub fn caller() -> Caller {
    Caller::new("test")
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
