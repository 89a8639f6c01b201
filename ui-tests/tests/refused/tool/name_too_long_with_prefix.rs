use mcp_runtime::mcp_api;

struct Clients;

#[mcp_api(include_in_mcp, prefix = "clients")]
impl Clients {
    #[mcp_tool]
    fn count_every_client_that_has_placed_an_order_in_the_last_year(&self) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
