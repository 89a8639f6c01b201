//! `doctor`: probes a running deployment as a client would. It never calls a write.

mod client;
mod smoke;

pub use self::client::TOKEN_VARIABLE;
use serde_json::{Value, json};

use self::client::{CURRENT, Client, Fault, OLDER};
use super::args::Format;
use super::output::{Failure, columns, count, print};
use crate::config::network::web_url;
use crate::text::cut;

#[derive(clap::Args)]
#[command(after_help = "A key or an access token is taken from the variable MCP_TOKEN.")]
pub struct Args {
    /// The deployment's whole URL, such as `http://127.0.0.1:8080/mcp`
    #[arg(value_parser = |url: &str| web_url(url).map(|_| url.to_owned()).ok_or("write a URL that starts with http:// or https://"))]
    url: String,
    /// Also call each read-only tool with its examples and defaults
    #[arg(long)]
    smoke: bool,
}

enum Finding {
    Passed(String),
    Skipped(String),
    Failed(Fault),
}

#[derive(Default)]
struct Steps(Vec<(String, Finding)>);

pub async fn run(args: Args, format: Format) -> Result<(), Failure> {
    let Steps(steps) =
        tokio::task::spawn_blocking(move || probe(&args)).await.map_err(std::io::Error::from)?;
    let (mut rows, mut objects) = (Vec::new(), Vec::new());
    for (step, finding) in &steps {
        let (status, detail, fix) = match finding {
            Finding::Passed(detail) => ("ok", detail, None),
            Finding::Skipped(detail) => ("skipped", detail, None),
            Finding::Failed(fault) => ("failed", &fault.what, Some(&fault.fix)),
        };
        objects.push(json!({ "step": step, "status": status, "detail": detail, "fix": fix }));
        rows.push(vec![status.to_owned(), step.clone(), detail.clone()]);
        rows.extend(fix.map(|fix| vec![String::new(), String::new(), format!("fix: {fix}")]));
    }
    print(if format == Format::Json { format!("{:#}", Value::from(objects)) } else { columns(&rows) })?;
    if steps.iter().any(|(_, finding)| matches!(finding, Finding::Failed(_))) {
        Err(Failure::Found)
    } else {
        Ok(())
    }
}

fn probe(args: &Args) -> Steps {
    let (mut steps, mut connected) = (Steps::default(), None);
    for revision in [CURRENT, OLDER] {
        let mut client = Client::new(args.url.clone(), revision);
        match steps.connect(&mut client) {
            Some(tools) => _ = connected.get_or_insert((client, tools)),
            None if matches!(steps.0.last(), Some((_, Finding::Failed(fault))) if fault.is_final) => {
                return steps;
            }
            None => {}
        }
    }
    if let (true, Some((client, tools))) = (args.smoke, connected) {
        for tool in tools {
            steps.0.push((
                format!("call {}", cut(tool["name"].as_str().unwrap_or_default(), 64)),
                smoke::call(&client, &tool),
            ));
        }
    }
    steps
}

impl Steps {
    /// Opens as a client of its revision does, and lists the tools.
    fn connect(&mut self, client: &mut Client) -> Option<Vec<Value>> {
        if client.revision == CURRENT {
            self.step(client, "server/discover", json!({}), |found| {
                Ok(format!("revisions {}", cut(&found["supportedVersions"].to_string(), 200)))
            })?;
        } else {
            let params = json!({ "protocolVersion": OLDER, "capabilities": {}, "clientInfo": { "name": "doctor", "version": "1" } });
            let opened = self.step(client, "initialize", params, |found| {
                Ok(format!("server {}", cut(&found["serverInfo"].to_string(), 200)))
            })?;
            opened["protocolVersion"].as_str().unwrap_or(OLDER).clone_into(&mut client.revision);
        }
        let mut listed = self.step(client, "tools/list", json!({}), |found| {
            match found["tools"].as_array().map_or(0, Vec::len) {
                0 => Err(Fault::new(
                    "no tools",
                    "this caller lacks the scopes: give them to the key, the token or `default_caller`",
                )),
                tools => Ok(count(tools, "tool")),
            }
        })?;
        listed["tools"].as_array_mut().map(std::mem::take)
    }

    fn step(
        &mut self,
        client: &Client,
        method: &str,
        params: Value,
        judge: impl Fn(&Value) -> Result<String, Fault>,
    ) -> Option<Value> {
        let (finding, result) =
            match client.ask(method, params).and_then(|result| Ok((judge(&result)?, result))) {
                Ok((detail, result)) => (Finding::Passed(detail), Some(result)),
                Err(fault) => (Finding::Failed(fault), None),
            };
        self.0.push((format!("{method} ({})", cut(&client.revision, 20)), finding));
        result
    }
}
