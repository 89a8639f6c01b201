//! `stdio`: one deployment over stdin and stdout.

use crate::cli::error::CommandError;
use crate::cli::invocation::Invocation;
use crate::cli::output::say;
use crate::cli::process::lifetime::Lifetime;
use crate::cli::process::reload::Reloader;
use crate::cli::served;
use crate::running::{Plan, Purpose};
use crate::transport::mcp::stdio;

pub(crate) async fn run(invocation: &Invocation, deployment: &str) -> Result<(), CommandError> {
    let plan = invocation.plan();
    let purpose = Purpose::Local;
    let text = plan.text.clone();
    let table = plan.take_one(deployment, purpose)?;
    served::say_hidden_errors(std::slice::from_ref(&table));
    let tools = served::summary(&table, true);
    // This comes before the objects are built, since that code may print too.
    let output = stdio::take_stdout()?;
    let running = [invocation.app.start(table, purpose, invocation.file.is_some()).await?];
    let mut lifetime = Lifetime::begin(&running)?;
    say(format_args!("{deployment}: stdio ({tools})"));

    let mut serving = tokio::spawn(stdio::serve(running[0].clone(), std::io::stdin(), output));
    let choose = |plan: Plan| plan.take(&[deployment.to_owned()], purpose);
    let reloader = Reloader { invocation, purpose, choose: &choose, text };
    tokio::select! {
        served = &mut serving => {
            let ended = served.map_err(std::io::Error::from)??;
            lifetime.shut_down(Some(ended.deadline)).await?;
            Ok(ended.result?)
        }
        () = lifetime.reload_until_stopped(reloader) => {
            lifetime.shut_down(None).await?;
            lifetime.linger(serving).await;
            Ok(())
        }
    }
}
