//! `doctor`: prints how each step went when `probe/` tried a running deployment.

use serde_json::json;

use crate::cli::error::CommandError;
use crate::cli::output::{Format, columns, print};
use crate::probe::{Credentials, StepResult, Steps, probe};
use crate::url::web_url;

#[derive(clap::Args)]
#[command(after_help = "A key or an access token is taken from the variable MCP_TOKEN.")]
pub(crate) struct DoctorArgs {
    /// The deployment's whole URL, such as `http://127.0.0.1:8080/mcp`
    #[arg(value_parser = |url: &str| web_url(url).map(|_| url.to_owned()).ok_or("write a URL that starts with http:// or https://"))]
    url: String,
    /// Also call each read-only tool with its examples and defaults, read resources and get prompts
    #[arg(long)]
    smoke: bool,
    /// Send this header, such as a host service's credentials. Can be repeated.
    // It is parsed later, since clap would repeat a wrong value, which may be a secret.
    #[arg(long = "header", value_name = "NAME: VALUE")]
    headers: Vec<String>,
}

pub(crate) async fn run(args: DoctorArgs, format: Format) -> Result<(), CommandError> {
    let credentials = Credentials::new(&args.headers).map_err(CommandError::Usage)?;
    let Steps(steps) = tokio::task::spawn_blocking(move || probe(&args.url, &credentials, args.smoke))
        .await
        .map_err(std::io::Error::from)?;
    let mut rows = Vec::new();
    let mut objects = Vec::new();
    for (step, outcome) in &steps {
        let (status, detail, fix) = match outcome {
            StepResult::Passed(detail) => ("ok", detail, None),
            StepResult::Skipped(detail) => ("skipped", detail, None),
            StepResult::Failed(diagnosis) => ("failed", &diagnosis.what, Some(&diagnosis.fix)),
        };
        objects.push(json!({ "step": step, "status": status, "detail": detail, "fix": fix }));
        rows.push(vec![status.to_owned(), step.clone(), detail.clone()]);
        rows.extend(fix.map(|fix| vec![String::new(), String::new(), format!("fix: {fix}")]));
    }
    if format.is_data() {
        format.print(&objects.into())?;
    } else {
        print(columns(&rows))?;
    }
    let has_failed = steps.iter().any(|(_, outcome)| matches!(outcome, StepResult::Failed(_)));
    if has_failed { Err(CommandError::Found) } else { Ok(()) }
}
