use mcp_runtime::mcp_api;

struct Clients<S>(S);

#[mcp_api(include_in_mcp)]
impl<S> Clients<S> {
    #[mcp_tool]
    fn count(&self) {}
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients(std::cell::Cell::new(1)));
}
