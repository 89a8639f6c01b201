//! Reads the list inside one of our attributes, such as `read_only, name = "find", outputs(a, b)`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Lit, LitBool, LitStr, Meta, MetaNameValue, Token, Type};

use super::attributes::ConditionalAttribute;
use super::expressions::{as_literal, as_string_literal, peel};
use super::last_name;
use crate::diagnostics::{Diagnostics, suggestion};

/// The one key that can be given more than once.
const REPEATABLE: &str = "example";

/// The keys whose value is a type, such as `Vec<Article>`, which is no expression.
const OF_TYPES: [&str; 6] = ["returns", "body", "query", "path", "schema", "inject"];

/// The keys of an attribute. Unknown and repeated keys are reported when this is made.
///
/// Each method that reads a key reports a value of the wrong form, and then answers as if the key
/// were absent. So the caller carries on, and the user learns of all mistakes in one build.
pub(crate) struct Keys<'a> {
    entries: Vec<Meta>,
    pub diagnostics: &'a mut Diagnostics,
}

impl<'a> Keys<'a> {
    /// The keys in `tokens`, which are what stands between an attribute's parentheses.
    pub(crate) fn from_tokens(tokens: TokenStream, valid: &[&str], diagnostics: &'a mut Diagnostics) -> Self {
        let mut keys = Self { entries: Vec::new(), diagnostics };
        keys.add(tokens, valid);
        keys
    }

    /// The keys of several attributes of one name, taken together.
    pub(crate) fn from_attributes(
        attributes: &[ConditionalAttribute],
        valid: &[&str],
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let mut keys = Self { entries: Vec::new(), diagnostics };
        for attribute in attributes {
            match &attribute.meta {
                Meta::Path(_) => {}
                Meta::List(list) => keys.add(list.tokens.clone(), valid),
                Meta::NameValue(pair) => {
                    let example = format!("#[{}({} = ...)]", attribute.name(), valid[0]);
                    keys.diagnostics.error(pair, format!("write keys in parentheses: `{example}`"));
                }
            }
        }
        keys
    }

    fn add(&mut self, tokens: TokenStream, valid: &[&str]) {
        if valid.contains(&"description")
            && let Some(first) = tokens.clone().into_iter().next()
            && let Ok(text) = syn::parse2::<LitStr>(first.into())
        {
            return self.diagnostics.error(text, format!("name the key: write `{} = \"...\"`", valid[0]));
        }
        let parser = |input: ParseStream<'_>| Punctuated::<_, Token![,]>::parse_terminated_with(input, entry);
        let parsed = parser.parse2(tokens).map_err(|error| {
            let message = format!(
                "write `key` or `key = value`, separated by commas; the keys are `{}`",
                valid.join("`, `")
            );
            syn::Error::new(error.span(), message)
        });
        for entry in self.diagnostics.ok_or_report(parsed).into_iter().flatten() {
            let name = last_name(entry.path());
            if !valid.contains(&name.as_str()) {
                let advice = suggestion(&name, valid);
                self.diagnostics.error(entry.path(), format!("unknown key `{name}`: {advice}"));
            } else if name != REPEATABLE && self.entry(&name).is_some() {
                self.diagnostics.error(entry.path(), format!("`{name}` is given twice: remove one"));
            } else {
                self.entries.push(entry);
            }
        }
    }

    /// Every key with its value, as written.
    pub(crate) fn entries(&self) -> Vec<Meta> {
        self.entries.clone()
    }

    /// The key `name` with its value, as written.
    pub(crate) fn entry(&self, name: &str) -> Option<Meta> {
        self.entries.iter().find(|entry| last_name(entry.path()) == name).cloned()
    }

    /// Reports an error that underlines the key `name` with its value.
    pub(crate) fn error_at(&mut self, name: &str, message: impl std::fmt::Display) {
        self.diagnostics.error(self.entry(name), message);
    }

    /// Reads a key with `extract`. If that finds nothing, the user is told to write the key's name
    /// followed by `form`.
    fn read<T>(&mut self, name: &str, form: &str, extract: impl Fn(&Meta) -> Option<T>) -> Option<T> {
        let entry = self.entry(name)?;
        let value = extract(&entry);
        if value.is_none() {
            self.diagnostics.error(&entry, format!("write `{name}{form}`"));
        }
        value
    }

    /// Reads `name`, `name = true` or `name = false`.
    pub(crate) fn flag(&mut self, name: &str) -> Option<bool> {
        self.read(name, "` alone, or with `= true` or `= false", |entry| match entry {
            Meta::Path(_) => Some(true),
            Meta::List(_) | Meta::NameValue(_) => match as_literal(value_of(entry)?)? {
                Lit::Bool(flag) => Some(flag.value),
                _ => None,
            },
        })
    }

    /// Reads a flag that is off unless it is given.
    pub(crate) fn is_on(&mut self, name: &str) -> bool {
        self.flag(name).unwrap_or(false)
    }

    /// Reads `name = expression`.
    pub(crate) fn expression(&mut self, name: &str) -> Option<Expr> {
        self.read(name, " = ...", |entry| value_of(entry).cloned())
    }

    /// Reads `name = "text"`.
    pub(crate) fn text(&mut self, name: &str) -> Option<LitStr> {
        self.read(name, " = \"...\"", |entry| as_string_literal(value_of(entry)?))
    }

    /// Reads `name = ["text", "text"]`.
    pub(crate) fn texts(&mut self, name: &str) -> Vec<LitStr> {
        let extract = |entry: &Meta| match peel(value_of(entry)?) {
            Expr::Array(array) => array.elems.iter().map(as_string_literal).collect(),
            _ => None,
        };
        self.read(name, " = [\"...\", \"...\"]", extract).unwrap_or_default()
    }

    /// Reads `name = some::path`.
    pub(crate) fn path(&mut self, name: &str) -> Option<Expr> {
        self.read(name, " = some::path", |entry| {
            value_of(entry).filter(|path| matches!(peel(path), Expr::Path(_))).cloned()
        })
    }

    /// Reads `name = Type`.
    pub(crate) fn ty(&mut self, name: &str) -> Option<Type> {
        self.read(name, " = Type`, with no `\"", type_of)
    }

    /// Reads `name = method`, or `name = Self::method`.
    pub(crate) fn method_name(&mut self, name: &str) -> Option<Ident> {
        self.read(
            name,
            " = method`, with the name of a method of this `#[mcp_api]` block and no `\"",
            |entry| {
                let Expr::Path(path) = peel(value_of(entry)?) else { return None };
                match &path.path.segments.iter().collect::<Vec<_>>()[..] {
                    [method] => Some(method.ident.clone()),
                    [owner, method] if owner.ident == "Self" => Some(method.ident.clone()),
                    _ => None,
                }
            },
        )
    }

    /// Reads `name(a, b)`, with at least one item. `form` shows the user what the items look like.
    pub(crate) fn list<T: Parse>(&mut self, name: &str, form: &str) -> Vec<T> {
        let extract = |entry: &Meta| {
            let parser = Punctuated::<T, Token![,]>::parse_terminated;
            let items = entry.require_list().ok()?.parse_args_with(parser).ok()?;
            (!items.is_empty()).then(|| items.into_iter().collect())
        };
        self.read(name, form, extract).unwrap_or_default()
    }

    /// Reads `crate = path`, and gives the path of the runtime's hidden module under it.
    pub(crate) fn runtime_path(&mut self) -> TokenStream {
        let root = self.path("crate").map_or_else(|| quote!(::mcp_runtime), |path| quote!(#path));
        quote!(#root::__private)
    }
}

fn entry(input: ParseStream<'_>) -> syn::Result<Meta> {
    let names_a_type = input.fork().parse::<Ident>().is_ok_and(|key| OF_TYPES.iter().any(|own| key == own))
        && input.peek2(Token![=])
        && !input.peek3(LitBool)
        && !input.peek3(LitStr);
    if !names_a_type {
        return input.parse();
    }
    let path = input.parse::<Ident>()?.into();
    let eq_token = input.parse()?;
    let value = Expr::Verbatim(input.parse::<Type>()?.into_token_stream());
    Ok(Meta::NameValue(MetaNameValue { path, eq_token, value }))
}

/// The value of an entry that is written as `key = Type`.
pub(crate) fn type_of(entry: &Meta) -> Option<Type> {
    let Expr::Verbatim(tokens) = value_of(entry)? else { return None };
    syn::parse2(tokens.clone()).ok()
}

/// The value of an entry that is written as `key = value`.
pub(crate) fn value_of(entry: &Meta) -> Option<&Expr> {
    entry.require_name_value().ok().map(|pair| &pair.value)
}
