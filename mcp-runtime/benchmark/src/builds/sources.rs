//! One application of 200 tools, written for each set of macros. `edit` changes one tool's body.

const TOOLS: u8 = 200;

pub(super) const OUR_DEPENDENCIES: &str = r#"schemars = "1"
serde = { version = "1", features = ["derive"] }
tokio = { version = "1", features = ["macros", "rt-multi-thread"] }"#;

pub(super) const RMCP_DEPENDENCIES: &str = r#"axum = { version = "0.8", default-features = false, features = ["http1", "tokio"] }
rmcp = { version = "3", default-features = false, features = ["macros", "server", "transport-streamable-http-server"] }
schemars = "1"
serde = { version = "1", features = ["derive"] }
tokio = { version = "1", features = ["macros", "rt-multi-thread"] }"#;

const SHARED: &str = "#[derive(serde::Serialize, schemars::JsonSchema)]
struct Client { id: u32, name: String, address: Option<String> }
#[derive(Clone)]
struct Clients;";

fn each_tool(edit: u8, write: impl Fn(u8, &str) -> String) -> String {
    let body = |tool| {
        format!("Client {{ id: id + {}, name, address }}", if tool == TOOLS / 2 { edit } else { tool })
    };
    (0..TOOLS).map(|tool| write(tool, &body(tool))).collect()
}

pub(super) fn ours(edit: u8) -> String {
    let tools = each_tool(edit, |tool, body| {
        format!(
            r#"#[mcp_tool(description = "Changes a client")]
            async fn update_{tool}(&self, id: u32, name: String, address: Option<String>) -> Result<Client, String> {{
                Ok({body})
            }}
            "#
        )
    });
    format!(
        r#"{SHARED}
        #[mcp_runtime::mcp_api(include_in_mcp = true)]
        impl Clients {{ {tools} }}
        #[tokio::main]
        async fn main() -> std::process::ExitCode {{
            mcp_runtime::App::new("ours", "1.0.0").api(Clients).run().await
        }}"#
    )
}

pub(super) fn with_rmcp(edit: u8) -> String {
    let arguments = each_tool(edit, |tool, _| {
        format!(
            "#[derive(serde::Deserialize, schemars::JsonSchema)]
            struct Update{tool} {{ id: u32, name: String, address: Option<String> }}
            "
        )
    });
    let tools = each_tool(edit, |tool, body| {
        format!(
            r#"#[rmcp::tool(description = "Changes a client")]
            async fn update_{tool}(&self, Parameters(Update{tool} {{ id, name, address }}): Parameters<Update{tool}>)
                -> Result<Json<Client>, String> {{
                Ok(Json({body}))
            }}
            "#
        )
    });
    format!(
        r#"use rmcp::handler::server::wrapper::{{Json, Parameters}};
        use rmcp::transport::streamable_http_server::{{StreamableHttpService, session::never::NeverSessionManager}};
        {SHARED}
        {arguments}
        #[rmcp::tool_router]
        impl Clients {{ {tools} }}
        #[rmcp::tool_handler]
        impl rmcp::ServerHandler for Clients {{}}
        #[tokio::main]
        async fn main() -> std::io::Result<()> {{
            let sessions = std::sync::Arc::new(NeverSessionManager::default());
            let service = StreamableHttpService::new(|| Ok(Clients), sessions, Default::default());
            let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
            axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await
        }}"#
    )
}
