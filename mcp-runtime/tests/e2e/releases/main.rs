//! The command line of the ledger, which `lib.sh` builds against a release and against today's code.

mod ledger;
#[cfg(feature = "teller")]
mod teller;

#[cfg(not(feature = "teller"))]
use ledger::app;
#[cfg(feature = "teller")]
use teller::app;

#[tokio::main]
async fn main() -> std::process::ExitCode {
    app().run().await
}
