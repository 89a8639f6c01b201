//! Indexes a deployment's operations by what a client calls them, and reports two that it could not tell apart.

use std::sync::Arc;

use foldhash::HashMap;

use super::operation::Operation;
use super::uri::NormalUri;
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::Problems;

/// The operations of one kind, by their names and their aliases.
pub(super) fn by_name(
    config: &DeploymentConfig,
    operations: &[Arc<Operation>],
    problems: &mut Problems,
) -> HashMap<String, Arc<Operation>> {
    let mut names = HashMap::default();
    for operation in operations {
        for name in operation.aliases.iter().map(String::as_str).chain([operation.name()]) {
            if let Some(earlier) = names.insert(name.to_owned(), operation.clone()) {
                report_name(config, name, &earlier, operation, problems);
            }
        }
    }
    names
}

/// The resources whose URI is fixed. Templates are only checked.
pub(super) fn by_uri(
    config: &DeploymentConfig,
    resources: &[Arc<Operation>],
    problems: &mut Problems,
) -> HashMap<NormalUri, Arc<Operation>> {
    let mut fixed = HashMap::default();
    let mut templates = HashMap::default();
    for operation in resources {
        let Some(resource) = operation.resource() else { continue };
        let earlier = match resource.pattern() {
            Some(pattern) => templates.insert(pattern, operation.clone()),
            None => fixed.insert(NormalUri::new(resource.uri.written), operation.clone()),
        };
        // Two APIs of one name are reported as that.
        if let Some(earlier) = earlier.filter(|earlier| earlier.selector() != operation.selector()) {
            let a = earlier.selector();
            let b = operation.selector();
            let uri = resource.uri.written;
            problems.add(
                config.line,
                format_args!("in deployment `{}`, `{a}` and `{b}` are both read at `{uri}`", config.name),
                "give one of them another `uri` in the code, or exclude one",
            );
        }
    }
    fixed
}

fn report_name(
    config: &DeploymentConfig,
    name: &str,
    first: &Operation,
    second: &Operation,
    problems: &mut Problems,
) {
    // An alias may repeat its own tool's name, and two APIs of one name are reported as that.
    if first.selector() == second.selector() {
        return;
    }
    let a = first.selector();
    let b = second.selector();
    let qualify = if config.selection.qualified || first.api == second.api {
        ""
    } else {
        "write `tool_names = \"qualified\"`, "
    };
    problems.add(
        first.line.max(second.line),
        format_args!("in deployment `{}`, `{a}` and `{b}` are both called `{name}`", config.name),
        format_args!(
            "{qualify}give `tools.\"{b}\"` another `name`, give its block a `prefix`, or exclude one"
        ),
    );
}
