//! Removes things from the user's item.
//!
//! This works on tokens and parses no item, so it also works on code that is half typed. That keeps
//! completion alive in an editor.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use super::markers::{attributes_at, is_marker};

/// Whether generated code calls the marked methods.
#[derive(Clone, Copy)]
pub(super) enum ToolUse {
    Called,
    /// The block is not included. Its tools may have no other caller, and are not dead code for that.
    Uncalled,
}

/// An impl or a trait without our attributes, and without docs on parameters, which rustc refuses.
pub(super) fn attributes_of_item(item: TokenStream, tool_use: ToolUse) -> TokenStream {
    rewrite_members(item, &|members| attributes_of_members(members, tool_use))
}

/// As [`attributes_of_item`], for what stands between the item's braces.
pub(super) fn attributes_of_members(members: TokenStream, tool_use: ToolUse) -> TokenStream {
    let replacement = match tool_use {
        ToolUse::Called => TokenStream::new(),
        ToolUse::Uncalled => quote!(#[allow(dead_code)]),
    };
    let strip_within = |tree| match tree {
        // Parentheses at this depth hold a method's parameters.
        TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis => {
            let is_removed = |name: &str| name == "doc" || is_marker(name);
            with_contents(&group, replace_attributes(group.stream(), &is_removed, &TokenStream::new()))
        }
        // `macro_rules!` puts an invisible group around an `$item`.
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            with_contents(&group, attributes_of_members(group.stream(), tool_use))
        }
        other => other,
    };
    replace_attributes(members, &is_marker, &replacement).into_iter().map(strip_within).collect()
}

/// The item with empty method bodies. Parsing them would cost time, and fail while they are edited.
pub(super) fn method_bodies(item: TokenStream) -> TokenStream {
    rewrite_members(item, &bodies)
}

/// As [`method_bodies`], for a function or for what stands between an item's braces.
pub(super) fn bodies(members: TokenStream) -> TokenStream {
    let mut trees = members.into_iter().peekable();
    let mut emptied = TokenStream::new();
    while let Some(tree) = trees.next() {
        // Braces before `>` or `,` are a const argument in a signature, as in `Grid<{ N }>`.
        let is_in_type =
            matches!(trees.peek(), Some(TokenTree::Punct(next)) if ">,".contains(next.as_char()));
        emptied.extend([match tree {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace && !is_in_type => {
                with_contents(&group, TokenStream::new())
            }
            other => other,
        }]);
    }
    emptied
}

/// Applies `rewrite` to what stands between the braces that end an impl or a trait.
fn rewrite_members(item: TokenStream, rewrite: &dyn Fn(TokenStream) -> TokenStream) -> TokenStream {
    let mut trees: Vec<TokenTree> = item.into_iter().collect();
    if let Some(last) = trees.last_mut()
        && let TokenTree::Group(group) = last
    {
        *last = match group.delimiter() {
            Delimiter::Brace => with_contents(group, rewrite(group.stream())),
            Delimiter::None => with_contents(group, rewrite_members(group.stream(), rewrite)),
            Delimiter::Parenthesis | Delimiter::Bracket => group.clone().into(),
        };
    }
    trees.into_iter().collect()
}

/// Puts `replacement` in the place of each attribute whose name passes `is_removed`.
fn replace_attributes(
    tokens: TokenStream,
    is_removed: &dyn Fn(&str) -> bool,
    replacement: &TokenStream,
) -> TokenStream {
    let mut output = TokenStream::new();
    let mut trees = tokens.into_iter().peekable();
    while let Some(tree) = trees.next() {
        let (removed, kept): (Vec<_>, Vec<_>) = attributes_at(&tree, trees.peek())
            .into_iter()
            .partition(|attribute| is_removed(&attribute.name()));
        if removed.is_empty() {
            output.extend([tree]);
            continue;
        }
        // `tree` was the `#`, and this skips the brackets.
        trees.next();
        replacement.to_tokens(&mut output);
        // One `cfg_attr` can hold other attributes beside ours, and those must stay.
        for attribute in kept {
            let conditions = attribute.conditions;
            let meta = attribute.meta;
            output.extend(quote!(#[cfg_attr(all(#(#conditions),*), #meta)]));
        }
    }
    output
}

/// A group with the delimiters and the place of `group`, around other tokens.
fn with_contents(group: &Group, contents: TokenStream) -> TokenTree {
    let mut rebuilt = Group::new(group.delimiter(), contents);
    rebuilt.set_span(group.span());
    rebuilt.into()
}
