//! A small call, as real agents send it.
//!
//! The headers and the bodies were recorded by the proxy of `tests/e2e/checks/agents`. Only the tool, its
//! arguments and the id differ here. A key and a session's id are added where a server needs them.

use crate::wire::{OLDER_VERSION, Request};

/// How the id is written in each request.
pub(crate) const ID: &str = r#""id":1"#;

pub(crate) fn claude_code() -> Request {
    let body = concat!(
        r#"{"method":"tools/call","params":{"name":"get_client","arguments":{"client_id":7},"_meta":{"#,
        r#""io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":{"#,
        r#""name":"claude-code","title":"Claude Code","version":"2.1.358","#,
        r#""description":"Anthropic's agentic coding tool","websiteUrl":"https://claude.com/claude-code"},"#,
        r#""io.modelcontextprotocol/clientCapabilities":{"roots":{"listChanged":true},"#,
        r#""elicitation":{"form":{},"url":{}}},"claudecode/toolUseId":"call_1","progressToken":3}},"#,
        r#""jsonrpc":"2.0","id":1}"#,
    );
    Request { headers: Vec::new(), body: body.to_owned() }
        .with("Accept", "application/json, text/event-stream")
        .with("Accept-Encoding", "identity")
        .with("Content-Type", "application/json")
        .with("User-Agent", "claude-code/2.1.358 (sdk-cli)")
        .with("mcp-method", "tools/call")
        .with("mcp-name", "get_client")
        .with("mcp-protocol-version", "2026-07-28")
        .with("Connection", "keep-alive")
}

pub(crate) fn codex() -> Request {
    let body = concat!(
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"_meta":{"callId":"call_1","#,
        r#""x-codex-turn-metadata":{"session_id":"01a2bfc3-4d2b-7551-96ce-5d60c6a8729d","#,
        r#""thread_id":"01a2bfc3-4d2b-7551-96ce-5d60c6a8729d","model":"scripted","#,
        r#""turn_id":"01a2bfc3-4da4-7753-adc8-caea8d0aba28","turn_started_at_unix_ms":1798513577383,"#,
        r#""thread_source":"user","turn_trigger":"exec","sandbox":"seccomp","sandbox_mode":"read-only","#,
        r#""auto_review_enabled":false,"node_repl_auto_review_required":false,"node_repl_disabled":false,"#,
        r#""codex_version":"0.177.3"},"threadId":"01a2bfc3-4d2b-7551-96ce-5d60c6a8729d","#,
        r#""sessionId":"01a2bfc3-4d2b-7551-96ce-5d60c6a8729d","#,
        r#""windowId":"01a2bfc3-4d2b-7551-96ce-5d60c6a8729d:0","#,
        r#""itemId":"fc_01a2bfc3-4de5-7650-b917-1821d4aa0a07","progressToken":1},"#,
        r#""name":"get_client","arguments":{"client_id":7}}}"#,
    );
    Request { headers: Vec::new(), body: body.to_owned() }
        .with("user-agent", "codex-mcp-client/0.177.3")
        .with("mcp-protocol-version", OLDER_VERSION)
        .with("accept", "text/event-stream, application/json")
        .with("content-type", "application/json")
        .with("accept-encoding", "zstd,gzip")
}
