//! The `key = value` list inside one of our attributes.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, Lit, LitStr, Meta, Token};

use super::last_name;
use crate::mistakes::{Mistakes, suggestion};

pub struct Keys<'a> {
    entries: Vec<Meta>,
    pub mistakes: &'a mut Mistakes,
}

impl<'a> Keys<'a> {
    pub fn new(tokens: TokenStream, valid: &[&str], mistakes: &'a mut Mistakes) -> Self {
        let mut keys = Self { entries: Vec::new(), mistakes };
        keys.add(tokens, valid);
        keys
    }

    /// The keys of several attributes of one name, taken together.
    pub fn of(attributes: &[Meta], valid: &[&str], mistakes: &'a mut Mistakes) -> Self {
        let mut keys = Self { entries: Vec::new(), mistakes };
        for attribute in attributes {
            match attribute {
                Meta::Path(_) => {}
                Meta::List(list) => keys.add(list.tokens.clone(), valid),
                Meta::NameValue(pair) => {
                    let name = last_name(&pair.path);
                    keys.mistakes
                        .at(pair, format!("write keys in parentheses: `#[{name}({} = ...)]`", valid[0]));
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
            return self.mistakes.at(text, "name the key: write `description = \"...\"`");
        }
        let parsed = Punctuated::<Meta, Token![,]>::parse_terminated.parse2(tokens).map_err(|error| {
            let message = format!(
                "write `key` or `key = value`, separated by commas; the keys are `{}`",
                valid.join("`, `")
            );
            syn::Error::new(error.span(), message)
        });
        for entry in self.mistakes.keep(parsed).into_iter().flatten() {
            let name = last_name(entry.path());
            if !valid.contains(&name.as_str()) {
                self.mistakes.at(entry.path(), format!("unknown key `{name}`: {}", suggestion(&name, valid)));
            } else if name != "example" && self.get(&name).is_some() {
                self.mistakes.at(entry.path(), format!("`{name}` is given twice: remove one"));
            } else {
                self.entries.push(entry);
            }
        }
    }

    pub fn entries(&self) -> Vec<Meta> {
        self.entries.clone()
    }

    pub fn get(&self, name: &str) -> Option<Meta> {
        self.entries.iter().find(|entry| last_name(entry.path()) == name).cloned()
    }

    fn read<T>(&mut self, name: &str, form: &str, read: impl Fn(&Meta) -> Option<T>) -> Option<T> {
        let entry = self.get(name)?;
        let value = read(&entry);
        if value.is_none() {
            self.mistakes.at(&entry, format!("write `{name}{form}`"));
        }
        value
    }

    pub fn flag(&mut self, name: &str) -> Option<bool> {
        self.read(name, "` alone, or with `= true` or `= false", |entry| match entry {
            Meta::Path(_) => Some(true),
            _ => match literal(value(entry)?)? {
                Lit::Bool(flag) => Some(flag.value),
                _ => None,
            },
        })
    }

    pub fn expression(&mut self, name: &str) -> Option<Expr> {
        self.read(name, " = ...", |entry| value(entry).cloned())
    }

    pub fn text(&mut self, name: &str) -> Option<LitStr> {
        self.read(name, " = \"...\"", |entry| text(value(entry)?))
    }

    pub fn texts(&mut self, name: &str) -> Vec<LitStr> {
        let read = |entry: &Meta| match peel(value(entry)?) {
            Expr::Array(array) => array.elems.iter().map(text).collect(),
            _ => None,
        };
        self.read(name, " = [\"...\", \"...\"]", read).unwrap_or_default()
    }

    /// An empty list is refused: as `any_scope` it would read as "nobody" and mean "everybody".
    pub fn scopes(&mut self, name: &str) -> Vec<LitStr> {
        let before = self.mistakes.count();
        let scopes = self.texts(name);
        if let Some(entry) = self.get(name).filter(|_| scopes.is_empty() && self.mistakes.count() == before) {
            self.mistakes.at(entry, format!("`{name}` is empty: name a scope, or remove the key"));
        }
        let is_scope = |scope: &str| {
            !scope.is_empty() && scope.chars().all(|c| c.is_ascii_graphic() && !"\"\\,".contains(c))
        };
        for scope in scopes.iter().filter(|scope| !is_scope(&scope.value())) {
            self.mistakes.at(
                scope,
                "write one scope in each string, in ASCII, with no space, comma, quote or backslash",
            );
        }
        scopes
    }

    pub fn function(&mut self, name: &str) -> Option<Expr> {
        self.read(name, " = some::path", |entry| {
            value(entry).filter(|path| matches!(peel(path), Expr::Path(_))).cloned()
        })
    }

    /// The items of `name(a, b)`, of which there is at least one.
    pub fn list<T: Parse>(&mut self, name: &str, form: &str) -> Vec<T> {
        let read = |entry: &Meta| {
            let parser = Punctuated::<T, Token![,]>::parse_terminated;
            let items = entry.require_list().ok()?.parse_args_with(parser).ok()?;
            (!items.is_empty()).then(|| items.into_iter().collect())
        };
        self.read(name, form, read).unwrap_or_default()
    }

    /// The runtime's hidden module, under the name that `crate` gives it.
    pub fn runtime(&mut self) -> TokenStream {
        let root = self.function("crate").map_or_else(|| quote!(::mcp_runtime), |path| quote!(#path));
        quote!(#root::__private)
    }
}

pub fn value(entry: &Meta) -> Option<&Expr> {
    entry.require_name_value().ok().map(|pair| &pair.value)
}

pub fn peel(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(group) => peel(&group.expr),
        other => other,
    }
}

pub fn literal(expression: &Expr) -> Option<&Lit> {
    match peel(expression) {
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        _ => None,
    }
}

fn text(expression: &Expr) -> Option<LitStr> {
    match literal(expression)? {
        Lit::Str(text) => Some(text.clone()),
        _ => None,
    }
}
