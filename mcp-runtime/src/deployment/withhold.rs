//! Takes out of a deployment the methods that would let an agent choose what is bound elsewhere.
//!
//! If `list(user_id)` is bound to the caller and `delete(user_id, id)` is not, the second was most likely
//! forgotten, and lets an agent delete as anybody. So a name that is bound to the caller in one method, or
//! that the deployment's own `arguments` bind, must be bound in all, unless a method's table says `open`.
//!
//! Such a method is withheld, and the rest is served. A new method in the code then cannot keep a
//! deployment from starting. So it is with a web handler through which an agent could choose the route, and
//! with a method that the service's sign-in would leave open.

use std::collections::{BTreeMap, VecDeque};

use super::handler::Handler;
use super::operation::{Operation, OperationKind};
use super::registry::Registry;
use crate::config::access::Auth;
use crate::config::arguments::{ArgumentConfig, ValueSource};
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::{Problem, Problems};
use crate::schema::shape::{Kind, Object, ShapeId, fold};

/// Under `auth = "none"`, a handler's call still passes the service's sign-in, and any other method's does not. A
/// deployment that has both would look closed and be partly open, so this removes the other methods.
pub(super) fn beside_handlers(config: &DeploymentConfig, operations: &mut Vec<Operation>) -> Vec<Problem> {
    if config.access.auth != Auth::None || operations.iter().all(|operation| operation.handler.is_none()) {
        return Vec::new();
    }
    let problem = |operation: Operation| Problem {
        line: config.line,
        what: format!(
            "deployment `{}` has web handlers, and withholds other methods: calls to `{}` do not pass through your \
             service's sign-in",
            config.name,
            operation.selector()
        ),
        fix: "write `auth = \"host\"`, or give what is for anybody a deployment of its own".to_owned(),
    };
    operations.extract_if(.., |operation| operation.handler.is_none()).map(problem).collect()
}

/// Removes those methods from `operations`, and gives the cause of each with its fix.
pub(super) fn open_methods(config: &DeploymentConfig, operations: &mut Vec<Operation>) -> Vec<Problem> {
    let guarded = guarded_names(config, operations);
    let mut withheld = BTreeMap::new();
    for operation in operations.iter_mut() {
        let own = config.selection.arguments_of(operation.api, operation.method);
        for (folded, (name, binder)) in &guarded {
            if own.iter().any(|config| config.is_open && fold(&config.argument) == *folded) {
                continue;
            }
            if operation.input.shapes.takes_any_key() {
                operation.guarded_keys.push(folded.clone());
            }
            let Some(path) = operation.with_helpers().find_map(|method| find(method, name, true)) else {
                continue;
            };
            let selector = operation.selector();
            let what = format!(
                "deployment `{}` withholds `{selector}`, as an agent could set its `{path}`, while {binder}",
                config.name
            );
            let fix = format!(
                "bind it too, or let agents choose it with `arguments.{name}.open = true` under `tools.\"{selector}\"`"
            );
            withheld.entry(selector.to_owned()).or_insert(Problem { line: config.line, what, fix });
        }
    }
    operations.retain(|operation| !withheld.contains_key(operation.selector()));
    withheld.into_values().collect()
}

/// The same for the handlers of a service at a URL, which cannot be asked where a value leads.
pub(super) fn open_routes(
    config: &DeploymentConfig,
    registry: &Registry,
    operations: &mut Vec<Operation>,
) -> Vec<Problem> {
    let mut withheld = Vec::new();
    operations.retain(|operation| {
        let unguarded = |handler: &Handler| handler.unguarded_variable(&operation.input, registry);
        let Some(variable) = operation.handler.as_deref().and_then(unguarded) else { return true };
        let what = format!(
            "deployment `{}` withholds `{}`, as a value of `{variable}` could lead to another route of the service",
            config.name,
            operation.selector()
        );
        let fix = "list the words that other routes have at that place in its `#[mcp_tool]`, as in \
                   `reserved = [\"feed\"]`, or write `reserved = []`";
        withheld.push(Problem { line: config.line, what, fix: fix.to_owned() });
        false
    });
    withheld
}

/// By its folded form: each name that no method may leave open, and a clause that says what binds it.
fn guarded_names(config: &DeploymentConfig, operations: &[Operation]) -> BTreeMap<String, (String, String)> {
    let mut guarded = BTreeMap::new();
    for ArgumentConfig { argument: name, .. } in &config.selection.arguments {
        guarded.insert(fold(name), (name.clone(), format!("the deployment binds `{name}`")));
    }
    for method in operations.iter().flat_map(Operation::with_helpers) {
        for preset in method.presets.iter().filter(|preset| matches!(preset.source, ValueSource::Caller(_))) {
            let name = &preset.own;
            let binder = format!("`{}` binds `{name}` to the caller", method.selector());
            guarded.entry(fold(name)).or_insert((name.clone(), binder));
        }
    }
    guarded
}

/// Reports each `open` that names nothing, and gives the deployment's own bindings that match nothing.
pub(super) fn check_names(
    config: &DeploymentConfig,
    operations: &[Operation],
    problems: &mut Problems,
) -> Vec<ArgumentConfig> {
    let takes = |operation: &Operation, config: &ArgumentConfig| {
        operation.with_helpers().any(|method| find(method, &config.argument, false).is_some())
    };
    for operation in operations {
        let own = config.selection.arguments_of(operation.api, operation.method);
        let kinds = || operations.iter().filter(|other| other.selector() == operation.selector());
        let may_take = |config| kinds().any(|kind| takes(kind, config) || kind.input.shapes.takes_any_key());
        for open in own.iter().filter(|config| config.is_open && !may_take(config)) {
            let what = format!("`{}` has no argument or field `{}`", operation.selector(), open.argument);
            problems.add(open.line, what, "correct the name, or remove its `open`");
        }
    }
    let is_unmatched =
        |config: &&ArgumentConfig| !operations.iter().any(|operation| takes(operation, config));
    config.selection.arguments.iter().filter(is_unmatched).cloned().collect()
}

/// The path of an argument or a field that has this name, in any spelling or as an alias. With `only_open`,
/// what the server sets is passed over.
fn find(method: &Operation, name: &str, only_open: bool) -> Option<String> {
    let Operation { input, presets, .. } = method;
    let folded = fold(name);
    let is_named = |object: &Object, index: usize| {
        object.properties[index].folded == folded || object.facts.alias(name) == Some(index)
    };
    // The first parameter of a `complete` method takes what the person has typed, whatever it is called.
    let typed = input.first_sent().filter(|_| matches!(method.kind, OperationKind::Completion { .. }));

    let mut waiting: VecDeque<(ShapeId, String)> = VecDeque::new();
    for root in input.shapes.roots() {
        for (index, property) in root.properties.iter().enumerate() {
            let preset = presets.of(&property.name);
            let is_bound = preset.is_some_and(|preset| preset.source.is_bound());
            if (only_open && is_bound) || typed.is_some_and(|typed| typed.name == property.name) {
                continue;
            }
            if is_named(root, index) || preset.is_some_and(|preset| fold(&preset.listed) == folded) {
                return Some(property.name.clone());
            }
            waiting.push_back((property.shape, property.name.clone()));
        }
        waiting.extend(root.entries.iter().map(|(_, shape)| (*shape, "*".to_owned())));
    }
    let mut is_seen = vec![false; input.shapes.all.len()];
    while let Some((id, path)) = waiting.pop_front() {
        if std::mem::replace(&mut is_seen[id], true) {
            continue;
        }
        for alternative in &input.shapes[id].alternatives {
            let Kind::Object(object) = &alternative.kind else {
                waiting.extend(alternative.children().into_iter().map(|item| (item, format!("{path}[]"))));
                continue;
            };
            for (index, property) in object.properties.iter().enumerate() {
                let path = format!("{path}.{}", property.name);
                if is_named(object, index) {
                    return Some(path);
                }
                waiting.push_back((property.shape, path));
            }
            waiting.extend(object.entries.iter().map(|(_, shape)| (*shape, format!("{path}.*"))));
        }
    }
    None
}
