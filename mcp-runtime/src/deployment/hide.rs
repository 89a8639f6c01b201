//! Finds the names in `hide` that hide nothing, as a misspelt one would let its property out unseen.

use super::operation::Operation;
use super::registry::Registry;
use crate::api::generated::block::BlockInfo;
use crate::api::generated::output::OutputType;
use crate::api::generated::role::Role;
use crate::api::generated::tool::Tool;
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::{LineNumber, Problem, Problems, nearest};
use crate::schema::hidden::{HiddenNames, Vocabulary};
use crate::schema::output::{Layout, OutputPlan};
use crate::schema::shape::fold;

/// Where every result has a schema, such a name is a mistake, and so is a likely typo in the deployment's list.
/// Gives those of which that is not sure.
pub(super) fn check_names(
    registry: &Registry,
    config: &DeploymentConfig,
    operations: &[Operation],
    problems: &mut Problems,
) -> Vec<Problem> {
    let mut doubts = Vec::new();
    let mut check = |name: &str, line: LineNumber, of: String, results: &Vocabulary, is_of_all: bool| {
        if has(results, name) {
            return;
        }
        if let Some((_, last)) = name.rsplit_once('.').filter(|(_, last)| has(results, last)) {
            problems.add(
                line,
                format_args!("`hide` takes names, and `{name}` is a path"),
                format_args!("write `{last}`"),
            );
        } else if let Some(meant) = one_letter_off(results, name).filter(|_| is_of_all && results.is_open) {
            problems.add(
                line,
                format_args!("`{name}` is hidden, but {of} has `{meant}`"),
                format_args!(
                    "write that, or if a result with no schema has `{name}`, hide it in that tool's table"
                ),
            );
        } else {
            let fix = nearest(name, results.properties.iter().map(String::as_str));
            if results.is_open {
                let what = format!("`{name}` is hidden, but no schema of a result of {of} has it");
                doubts.push(Problem { line, what, fix });
            } else {
                problems.add(line, format_args!("`{name}` is hidden, but no result of {of} has it"), fix);
            }
        }
    };
    if !config.selection.hide.is_empty() {
        let served = of_results(operations.iter().map(|operation| operation.declared));
        let mut unserved = config.selection.hide.iter().filter(|name| !has(&served, &name.value)).peekable();
        // A name in `[defaults]` can be meant for another deployment.
        let everything = unserved
            .peek()
            .map(|_| of_results(registry.included().flat_map(BlockInfo::marked)))
            .unwrap_or_default();
        for name in unserved.filter(|name| !has(&everything, &name.value)) {
            check(&name.value, name.line, format!("deployment `{}`", config.name), &served, true);
        }
    }
    for kinds in operations.chunk_by(|one, other| one.selector() == other.selector()) {
        let given = config.selection.override_of(kinds[0].api, kinds[0].method);
        let of_config = given.into_iter().flat_map(|given| &given.hide).map(|name| (&*name.value, name.line));
        let of_code = kinds.iter().flat_map(|kind| kind.declared.hide).map(|name| (*name, None));
        for (name, line) in of_config.chain(of_code) {
            let mut results = of_results(kinds.iter().map(|kind| kind.declared));
            // Whoever names a property of a text knows it to be JSON.
            results.is_open |= kinds.iter().any(|kind| kind.output.layout == Layout::Text);
            check(name, line, format!("`{}`", kinds[0].selector()), &results, false);
        }
    }
    doubts
}

fn has(results: &Vocabulary, name: &str) -> bool {
    let name = HiddenNames::new([name]);
    results.properties.iter().any(|property| name.has(property))
}

fn one_letter_off<'a>(results: &'a Vocabulary, name: &str) -> Option<&'a String> {
    results.properties.iter().find(|property| strsim::osa_distance(&fold(property), &fold(name)) == 1)
}

/// What these methods can return, before anything is hidden.
pub(crate) fn of_results<'a>(methods: impl IntoIterator<Item = &'a Tool>) -> Vocabulary {
    let mut all = Vocabulary::default();
    for method in methods.into_iter().filter(|method| !matches!(method.role, Role::Prompt)) {
        if let Ok((plan, Some(schema))) = OutputPlan::new(method) {
            let own = schema.vocabulary(plan.layout.has_frame());
            all.properties.extend(own.properties);
            all.is_open |= own.is_open;
        }
        let is_json_file =
            matches!(method.role, Role::Resource { mime_type: Some(own), .. } if own.contains("json"));
        all.is_open |= match (method.returns)().output {
            OutputType::Nothing => false,
            OutputType::Data { is_text, .. } => is_text && is_json_file,
            OutputType::Content { .. } | OutputType::Untyped { .. } => true,
        };
    }
    all
}
