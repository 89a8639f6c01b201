use mcp_runtime::mcp_api;

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    async fn count(&self) {
        let held = std::rc::Rc::new(1);
        std::future::ready(()).await;
        drop(held);
    }
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
