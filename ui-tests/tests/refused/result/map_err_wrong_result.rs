use mcp_runtime::mcp_api;

fn explain(error: std::io::Error) -> String {
    error.to_string()
}

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool(map_err = explain)]
    async fn get(&self) -> Result<u32, std::io::Error> {
        todo!()
    }
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
