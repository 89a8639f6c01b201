//! `cargo run -p crm -- serve --all --config examples/crm/mcp.toml`

#[tokio::main]
async fn main() -> std::process::ExitCode {
    crm::app().run().await
}
