use mcp_runtime::mcp_api;

#[derive(serde::Serialize)]
struct Client;

impl schemars08::JsonSchema for Client {
    fn schema_name() -> String {
        "Client".into()
    }

    fn json_schema(_: &mut schemars08::SchemaGenerator) -> schemars08::schema::Schema {
        true.into()
    }
}

struct Clients;

#[mcp_api(include_in_mcp)]
impl Clients {
    #[mcp_tool]
    async fn get(&self) -> Client {
        todo!()
    }
}

fn serve<How>(_: impl mcp_runtime::Api<How>) {}

fn main() {
    serve(Clients);
}
