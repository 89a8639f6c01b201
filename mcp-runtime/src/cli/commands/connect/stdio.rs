//! Works out the command with which a client starts this program, and the variables that it must pass on.

use std::collections::BTreeMap;
use std::path::Path;

use super::host::Host;
use crate::cli::error::CommandError;
use crate::clients::profile::{ClientProfile, PassedVariable, StdioConnection};
use crate::config::deployment::DeploymentConfig;
use crate::config::variables::{NeededFor, Variable};
use crate::running::Plan;

/// The variables without which no deployment of the file starts, whichever one they belong to.
pub(super) fn variables_of_every_command(plan: &Plan) -> Vec<Variable> {
    let variables = plan.tables.iter().flat_map(|table| &table.config.variables);
    variables
        .filter(|variable| variable.needed_for == NeededFor::EveryCommand && !variable.has_fallback)
        .cloned()
        .collect()
}

/// `file` is the config file. `needed_by_all` comes from [`variables_of_every_command`].
pub(super) fn connection(
    profile: &ClientProfile,
    host: Host,
    file: Option<&Path>,
    config: &DeploymentConfig,
    needed_by_all: &[Variable],
) -> Result<StdioConnection, CommandError> {
    let mut args = host.subcommand;
    if let Some(file) = file.filter(|_| !host.names_config) {
        args.extend(["--config".to_owned(), absolute(profile, file)?]);
    }
    args.push("stdio".to_owned());
    // Otherwise the name would be taken for a flag.
    if config.name.starts_with('-') {
        args.push("--".to_owned());
    }
    args.push(config.name.clone());
    let variables = passed_variables(needed_by_all.iter().chain(&config.variables));
    let would_change = |variable: &&PassedVariable| {
        profile.expands_values && std::env::var(&variable.name).is_ok_and(|value| value.contains('$'))
    };
    if let Some(PassedVariable { name, .. }) = variables.iter().find(would_change) {
        return Err(CommandError::Usage(format!(
            "the value of `{name}` has `$`, which the client would take for a variable; change it, or use HTTP"
        )));
    }
    Ok(StdioConnection { command: absolute(profile, &std::env::current_exe()?)?, args, variables })
}

fn passed_variables<'a>(uses: impl Iterator<Item = &'a Variable>) -> Vec<PassedVariable> {
    let mut is_optional = BTreeMap::new();
    for variable in uses.filter(|variable| variable.needed_for != NeededFor::Http) {
        // A variable that is not set and has a fallback is left out. A client may pass on `${NAME}`
        // as text, which would take the fallback's place.
        if variable.is_set || !variable.has_fallback {
            *is_optional.entry(variable.name.clone()).or_insert(true) &= variable.has_fallback;
        }
    }
    is_optional.into_iter().map(|(name, is_optional)| PassedVariable { name, is_optional }).collect()
}

/// A path as the client's file must have it, since a client starts the program in a folder of its own choice.
fn absolute(profile: &ClientProfile, path: &Path) -> Result<String, CommandError> {
    let path = std::path::absolute(path)?;
    let refuse = |why: &str| CommandError::Usage(format!("the path {} {why}; move the file", path.display()));
    let text = path.to_str().ok_or_else(|| refuse("is not UTF-8"))?;
    if let Some(mark) = profile.variable_marks.iter().find(|mark| text.contains(**mark)) {
        return Err(refuse(&format!("has `{mark}`, which the client would take for a variable")));
    }
    Ok(text.to_owned())
}
