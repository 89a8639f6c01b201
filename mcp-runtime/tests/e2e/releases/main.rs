//! The command line of the ledger, which `lib.sh` builds against a release and against today's code.

mod ledger;

use mcp_runtime::testing::Client;
use mcp_runtime::{App, Cancellation, Deployment, DeploymentInfo};

#[tokio::main]
async fn main() -> std::process::ExitCode {
    ledger::app().run().await
}

/// A program can spawn these futures. No signature says so, and so only the compiler can check it.
#[expect(dead_code, reason = "it only has to compile")]
fn futures_are_send(
    app: &App,
    served: &Deployment,
    info: &DeploymentInfo,
    client: &Client,
    signal: &Cancellation,
) {
    fn is_send(_: impl Future + Send) {}

    is_send(ledger::app().run());
    is_send(app.load("", ""));
    is_send(served.stdio());
    is_send(served.shutdown());
    is_send(info.shared(async || Ok(0)));
    is_send(signal.cancelled());
    is_send(Client::new(app));
    is_send(Client::load(app, "", ""));
    is_send(Client::load_with(app, "", "", serde_json::Value::Null));
    is_send(client.call::<()>("", ()));
    is_send(client.content("", ()));
}
