use mcp_runtime::mcp_api;

struct Failure;

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    async fn get(&self) -> Result<u32, Failure> {
        todo!()
    }
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
