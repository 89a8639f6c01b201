//! One tool and no config: `cargo run -p hello` serves it on `127.0.0.1:8080`, at `/mcp`.
use mcp_runtime::{App, mcp_api};

struct Greeter;

#[mcp_api(include_in_mcp = true)]
impl Greeter {
    /// Greets a person by name.
    #[mcp_tool(read_only)]
    fn greet(#[mcp(length(min = 1, max = 80))] name: &str) -> String {
        format!("Hello, {name}!")
    }
}

#[tokio::main]
async fn main() -> std::process::ExitCode {
    App::new("hello", env!("CARGO_PKG_VERSION")).api(Greeter).run().await
}
