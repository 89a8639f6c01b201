//! Runs the program with no config file.

use std::process::{Command, Output};

use serde_json::{Value, json};

fn hello(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_hello")).args(arguments).env_remove("MCP_CONFIG").output().unwrap()
}

#[test]
fn lists_its_one_tool() {
    let output = hello(&["tools", "default", "--format", "json"]);
    let [tool]: [Value; 1] = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(tool["name"], "greet");
    assert_eq!(tool["description"], "Greets a person by name.");
    assert_eq!(tool["inputSchema"]["required"], json!(["name"]));
}

#[test]
fn greets() {
    let output = hello(&["call", "default", "greet", r#"{"name": "world"}"#]);
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim_end(), "Hello, world!");
}

#[test]
fn refuses_an_empty_name() {
    let output = hello(&["call", "default", "greet", r#"{"name": ""}"#]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("- name: "), "{output:?}");
}
