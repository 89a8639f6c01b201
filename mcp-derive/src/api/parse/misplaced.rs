//! Refuses attributes of ours that stand where nothing reads them.

use syn::{Attribute, MacroDelimiter};

use super::item::{OtherMember, WrittenMethod};
use super::method::typed_params;
use crate::api::markers::{self, OF_METHODS, PARAM};
use crate::diagnostics::Diagnostics;
use crate::syntax::attributes::{self, ConditionalAttribute};

/// Checks a member that is no method, and so takes none of our attributes.
pub(super) fn on_other_member(member: &OtherMember, diagnostics: &mut Diagnostics) {
    for marker in markers_in(&member.attributes) {
        let name = marker.name();
        if OF_METHODS.contains(&&*name) {
            let noun = name.trim_start_matches("mcp_");
            diagnostics
                .error(marker.meta.path(), format!("only a method can be a {noun}: move `#[{name}]` to one"));
        } else {
            refuse(&marker, "has no effect on what is not a method: remove it", diagnostics);
        }
    }
    // Between other delimiters the attributes are not stripped, so rustc reports them.
    if let Some(call) = &member.macro_call
        && matches!(call.delimiter, MacroDelimiter::Paren(_))
    {
        for marker in markers::among(call.tokens.clone()) {
            let problem = "has no effect inside a macro's arguments, as `#[mcp_api]` cannot see what the \
                           macro writes: write the method out, or have the macro write the whole block";
            refuse(&marker, problem, diagnostics);
        }
    }
}

/// Checks a method that the runtime calls: one that is marked, or a helper.
pub(super) fn on_called_method(method: &WrittenMethod, diagnostics: &mut Diagnostics) {
    wrong_method_markers(method, diagnostics);
    for marker in markers_on_receiver(method) {
        let problem = "has no effect on `self`: remove it. For an object that differs for each call, \
                       register the type with `App::api_per_call`";
        refuse(&marker, problem, diagnostics);
    }
    // `param` reads `#[mcp]`, and refuses the markers of methods.
    let is_unread =
        |marker: &ConditionalAttribute| marker.name() != PARAM && !OF_METHODS.contains(&&*marker.name());
    for marker in markers_on_params(method).filter(is_unread) {
        refuse(&marker, "has no effect: a parameter takes `#[mcp(...)]`", diagnostics);
    }
}

/// Checks a method that has no marker, and is no helper.
pub(super) fn on_plain_method(method: &WrittenMethod, diagnostics: &mut Diagnostics) {
    let errors_before = diagnostics.error_count();
    wrong_method_markers(method, diagnostics);
    if diagnostics.error_count() > errors_before {
        // The user meant it to be a tool, so the attributes on its parameters are no second mistake.
        return;
    }
    if let Some(marker) = markers_on_params(method).find(|marker| marker.name() == PARAM) {
        return diagnostics.error(
            marker.meta.path(),
            "this method is not a tool: mark it with `#[mcp_tool]`, or remove `#[mcp(...)]`",
        );
    }
    for marker in markers_on_receiver(method).chain(markers_on_params(method)) {
        let problem = "has no effect here, and this method is not a tool: remove it, and put `#[mcp_tool]` \
                       on the method if it should be one";
        refuse(&marker, problem, diagnostics);
    }
}

/// Refuses `#[mcp]` and the misspellings of the markers on the method itself.
fn wrong_method_markers(method: &WrittenMethod, diagnostics: &mut Diagnostics) {
    for marker in markers_in(&method.attributes).filter(|marker| !OF_METHODS.contains(&&*marker.name())) {
        let meant = markers::meant_by(&marker.name());
        diagnostics.error(marker.meta.path(), format!("a method is marked with `#[{meant}(...)]`"));
    }
}

fn markers_in(attributes: &[Attribute]) -> impl Iterator<Item = ConditionalAttribute> {
    attributes::all(attributes).filter(|attribute| markers::is_marker(&attribute.name()))
}

fn markers_on_receiver(method: &WrittenMethod) -> impl Iterator<Item = ConditionalAttribute> {
    method.signature.receiver().into_iter().flat_map(|receiver| markers_in(&receiver.attrs))
}

fn markers_on_params(method: &WrittenMethod) -> impl Iterator<Item = ConditionalAttribute> {
    typed_params(&method.signature).flat_map(|typed| markers_in(&typed.attrs))
}

/// `problem` follows the marker's name.
fn refuse(marker: &ConditionalAttribute, problem: &str, diagnostics: &mut Diagnostics) {
    diagnostics.error(marker.meta.path(), format!("`#[{}]` {problem}", marker.name()));
}
