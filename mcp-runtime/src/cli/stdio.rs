//! `stdio`: one deployment over stdin and stdout.

use super::output::{Failure, count, say};
use super::{Invocation, check, signals};
use crate::app::plan::Purpose;
use crate::transport::stdio;

pub async fn run(invocation: &Invocation, deployment: &str) -> Result<(), Failure> {
    let table = invocation.plan().take_one(deployment, Purpose::Local)?;
    check::say_hidden_errors(std::slice::from_ref(&table));
    let tools = count(table.entries.len(), "tool");
    // Before the objects are built, since that code may print too.
    let output = stdio::take_stdout()?;
    let live = invocation.app.start(table).await?;
    let terminated = signals::termination()?;
    say(format_args!("{deployment}: stdio ({tools})"));
    let served = tokio::select! {
        served = stdio::serve(live.clone(), std::io::stdin(), output) => served,
        () = terminated => Ok(()),
    };
    live.drain().await;
    Ok(served?)
}
