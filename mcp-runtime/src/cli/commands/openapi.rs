//! `openapi`: the document of all that a deployment serves over REST, whoever may use it.

use crate::cli::error::CommandError;
use crate::cli::invocation::Invocation;
use crate::running::Purpose;
use crate::transport::rest::openapi::{About, document};
use crate::url::{origin_of, web_url};

pub(crate) fn run(invocation: &Invocation, deployment: &str) -> Result<(), CommandError> {
    let table = invocation.plan().take_one(deployment, Purpose::Reading)?;
    let network = &table.config.network;
    let Some(rest_path) = &network.rest_path else {
        let mistake =
            format!("deployment `{deployment}` does not serve REST; add `rest_path = \"/api\"` to its table");
        return Err(CommandError::Usage(mistake));
    };
    // A proxy or a host may put a prefix before both paths.
    let url = network.resource().unwrap_or_default();
    let prefixed = url.trim_end_matches('/').strip_suffix(&network.path).map(str::to_owned);
    let server = prefixed.or_else(|| origin_of(&web_url(&url)?)).unwrap_or_default() + rest_path;
    let about =
        About { application: &invocation.app.name, version: &invocation.app.version, server: &server };
    invocation.format.print(&document(&about, &table, table.tools.iter()))
}
