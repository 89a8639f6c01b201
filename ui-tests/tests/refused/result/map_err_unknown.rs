use mcp_runtime::mcp_api;

struct Clients;

#[mcp_api(include_in_mcp, map_err = explain)]
impl Clients {
    #[mcp_tool]
    async fn get(&self) -> Result<u32, std::io::Error> {
        todo!()
    }

    #[mcp_tool]
    fn count(&self) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
