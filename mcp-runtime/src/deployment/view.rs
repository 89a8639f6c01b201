//! Checks that the deployment serves each view that its tools name.
//!
//! A view is a resource like any other, so selecting a tool does not select its view. A host that is
//! sent to a view which it cannot read shows an error in place of the tool's result.

use std::sync::Arc;

use super::operation::Operation;
use super::registry::Registry;
use super::resource::{UriArguments, VIEW, is_view};
use super::uri::{NormalUri, UriMatcher};
use crate::api::generated::role::{Role, UriTemplate};
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::{Problems, nearest};
use crate::config::reader::At;
use crate::config::selection::Selector;

/// Reports why no host could draw this tool's view. `found` is where its URI leads in the deployment.
pub(super) fn check(
    tool: &Operation,
    found: Option<(&Arc<Operation>, UriArguments)>,
    registry: &Registry,
    config: &DeploymentConfig,
    problems: &mut Problems,
) {
    let Some(uri) = tool.declared.view else { return };
    let method = tool.selector();
    let deployment = &config.name;
    match found {
        // A template would match its own text, with `{name}` as the value of `name`.
        _ if uri.contains(['{', '}']) => problems.add(
            None,
            format_args!("`{uri}`, the view of `{method}`, is a template, and hosts fill in none"),
            "write a value in place of each variable",
        ),
        Some((resource, Ok(_))) if is_drawn(resource) => {}
        Some((resource, Ok(_))) => problems.add(
            None,
            format_args!("hosts do not draw `{uri}`, the view of `{method}`, as its type is not `{VIEW}`"),
            format_args!("remove the `mime_type` of `{}`", resource.selector()),
        ),
        Some((_, Err(mistake))) => {
            problems.add(None, format_args!("`{uri}`, the view of `{method}`, cannot be read"), mistake);
        }
        None => {
            let Some(fix) = fix_for_missing(registry, config, uri) else { return };
            let what = format!("deployment `{deployment}` has `{method}`, but not its view `{uri}`");
            problems.add(config.line, what, fix);
        }
    }
}

/// Whether the resource has the only type that hosts draw.
pub(super) fn is_drawn(operation: &Operation) -> bool {
    operation.resource().is_some_and(|resource| resource.mime_type == Some(VIEW))
}

/// `None` if the resource is selected. It then has a mistake of its own, which has been reported.
fn fix_for_missing(registry: &Registry, config: &DeploymentConfig, uri: &str) -> Option<String> {
    let mut other_views = Vec::new();
    for block in registry.included() {
        for tool in block.marked() {
            let Role::Resource { uri: template, .. } = tool.role else { continue };
            if !leads_to(uri, template) {
                other_views.extend(is_view(template).then_some(template.written));
                continue;
            }
            let api = block.name;
            let method = tool.method;
            let names_it = |selector: &At<Selector>| selector.value.matches(api, method);
            return if config.selection.exclude.iter().any(names_it) {
                Some(format!("stop excluding `{api}.{method}`, or exclude the tool too"))
            } else if config.selection.apis.iter().flatten().any(names_it) {
                None
            } else {
                Some(format!("add `{api}.{method}` to its `apis`"))
            };
        }
    }
    let add = format!("return the page from a `#[mcp_resource(uri = \"{uri}\")]` of an included API");
    Some(if other_views.is_empty() {
        add
    } else {
        format!("{add}, or correct `view`: {}", nearest(uri, other_views))
    })
}

fn leads_to(uri: &str, template: UriTemplate) -> bool {
    UriMatcher::new(template).is_ok_and(|matcher| matcher.read(&NormalUri::new(uri)).is_some())
}
