use mcp_runtime::mcp_api;

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool(confirm = "Set the password to {password}?")]
    fn reset(&self, #[mcp(sensitive)] password: &str) {
        let _ = password;
    }
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
