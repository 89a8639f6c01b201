//! Reads a web handler: `handles` with the keys that go with it, and the extractors among its parameters.
//!
//! Extractors are known by their names, which axum and actix-web share. Any other parameter is left to the
//! service, so that no argument can fill it.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{LitStr, Pat, PatType, ReturnType, Signature, Type};

use super::item::WrittenMethod;
use super::method::typed_params;
use super::{param, route};
use crate::api::markers::PARAM;
use crate::api::model::{Extractor, Handler, RequestPart, Role, Route};
use crate::diagnostics::Diagnostics;
use crate::syntax::keys::Keys;
use crate::syntax::{attributes, last_name, name_literal, types};

/// actix-web's attributes that make a route of a function.
const ROUTE_ATTRIBUTES: [&str; 6] = ["get", "post", "put", "patch", "delete", "route"];

/// The keys of `#[mcp_tool]` that need a call of the function, each with what to do in its place.
const NOT_FOR_HANDLERS: [(&str, &str); 4] = [
    ("preview", "a handler cannot be told to make a dry run: remove `preview`"),
    ("fields", "a handler's answer is no `Page`: remove `fields`"),
    ("outputs", "a handler's answer goes out as it is: remove `outputs`"),
    ("map_err", "a handler's errors are judged by their status: remove `map_err`"),
];

/// `None` unless the keys have `handles`.
pub(super) fn read(keys: &mut Keys<'_>, written: &WrittenMethod) -> Option<Handler> {
    if keys.entry("handles").is_none() {
        for key in ["returns", "reserved"] {
            if keys.entry(key).is_some() {
                keys.error_at(
                    key,
                    format!("`{key}` is for a web handler: add `handles = \"GET /path\"`, or remove it"),
                );
            }
        }
        return None;
    }
    for (key, message) in NOT_FOR_HANDLERS {
        if keys.entry(key).is_some() {
            keys.error_at(key, message);
        }
    }
    if let Some(receiver) = written.signature.receiver() {
        keys.diagnostics
            .error(receiver, "a router calls a handler without `self`: remove `handles`, or `self`");
    }
    let route =
        keys.text("handles").and_then(|text| keys.diagnostics.ok_or_report(route::read_handled(&text)));
    let reserved = keys.entry("reserved").map(|_| keys.texts("reserved"));
    let declared = keys.ty("returns");
    let mut extractors: Vec<Extractor> = Vec::new();
    for typed in typed_params(&written.signature) {
        let read = read_param(typed, route.as_ref(), keys.diagnostics);
        if read.iter().any(Extractor::is_body) && extractors.iter().any(Extractor::is_body) {
            keys.diagnostics
                .error(&typed.ty, "a request has one body, which an earlier parameter reads: keep one");
        }
        extractors.extend(read);
    }
    Some(Handler {
        route,
        reserved,
        is_return_declared: declared.is_some(),
        returns: declared.or_else(|| answer_type(&written.signature)),
        extractors,
    })
}

/// Gives one for each variable of a tuple, and none for a parameter that is no argument.
fn read_param(typed: &PatType, route: Option<&Route>, diagnostics: &mut Diagnostics) -> Vec<Extractor> {
    let errors_before = diagnostics.error_count();
    let mut keys = Keys::from_attributes(&attributes::named(&typed.attrs, PARAM), param::KEYS, diagnostics);
    refuse_keys_of_methods(&mut keys);
    let outer = without_rejection(&typed.ty);
    let name = types::name_of(outer).unwrap_or_default();
    let mut declared =
        param::PART_KEYS.into_iter().filter_map(|key| Some((key, keys.ty(key)?))).collect::<Vec<_>>();
    if let [_, (second, _), ..] = declared[..] {
        keys.error_at(
            second,
            "an extractor reads one part of the request: keep one of `body`, `query` and `path`",
        );
    }
    let (part, ty) = match (declared.pop(), name.as_str(), types::wrapped_in(outer, &name)) {
        (Some(("body", ty)), ..) => (encoding(outer, &ty), ty),
        (Some(("query", ty)), ..) => (RequestPart::Query, ty),
        (Some((_, ty)), ..) => (RequestPart::Path, ty),
        (None, "Path", Some(ty)) => (RequestPart::Path, ty.clone()),
        (None, "Query", Some(ty)) => (RequestPart::Query, ty.clone()),
        (None, "Json", Some(ty)) => (RequestPart::Json, ty.clone()),
        (None, "Form", Some(ty)) => (RequestPart::Form, ty.clone()),
        (None, ..) => {
            if keys.diagnostics.error_count() == errors_before {
                refuse_unread(outer, &mut keys);
            }
            return Vec::new();
        }
    };
    let (sensitive, sensitive_fields) = param::read_sensitive(&mut keys, Role::Flatten);
    let extractor = Extractor {
        part,
        name: bound_name(&typed.pat).unwrap_or_else(|| LitStr::new("body", typed.pat.span())),
        ty,
        conditions: attributes::cfg_conditions(&typed.attrs),
        docs: attributes::docs(&typed.attrs),
        sensitive,
        sensitive_fields,
    };
    let (RequestPart::Path, Type::Tuple(tuple)) = (part, types::peel(&extractor.ty)) else {
        return vec![extractor];
    };
    if let Some(route) = route.filter(|route| route.variables.len() != tuple.elems.len()) {
        let parts = tuple.elems.len();
        let variables = route.variables.len();
        let message =
            format!("this reads {parts} of the path's variables, and `handles` has {variables}: correct one");
        diagnostics.error(tuple, message);
    }
    let variable = |(position, ty): (usize, &Type)| Extractor {
        part: RequestPart::Variable(position),
        ty: ty.clone(),
        ..extractor.clone()
    };
    tuple.elems.iter().enumerate().map(variable).collect()
}

fn refuse_keys_of_methods(keys: &mut Keys<'_>) {
    for entry in keys.entries() {
        let name = last_name(entry.path());
        let message = match name.as_str() {
            "body" | "query" | "path" | "sensitive" => continue,
            "inject" => {
                "the service fills in a handler's other parameters, as for any request: remove `inject`"
                    .into()
            }
            "caller" | "claim" => format!(
                "a handler learns its user from the service's own sign-in: remove `{name}`. `App::on_request` gives \
                 the service a credential for the caller"
            ),
            "schema" => {
                "say what an extractor reads with `body`, `query` or `path`, in place of `schema`".into()
            }
            _ => format!(
                "a handler's arguments are as its extractors' types say: remove `{name}`. Fields take `#[serde]` \
                 and `#[schemars]` attributes, and the config's `arguments` can rename one or give it a default"
            ),
        };
        keys.diagnostics.error(entry.path(), message);
    }
}

/// How the body is written for an extractor of this type, which reads a `body`.
fn encoding(extractor: &Type, body: &Type) -> RequestPart {
    if is_raw_body(extractor) && types::is_named(body, "String") {
        RequestPart::Text
    } else if wraps_one_like(extractor, "Form") {
        RequestPart::Form
    } else {
        RequestPart::Json
    }
}

fn is_raw_body(ty: &Type) -> bool {
    ["String", "Bytes", "Body", "Payload"].iter().any(|name| types::is_named(ty, name))
}

/// Whether the type is a variant of this extractor, as `AppJson<T>`, `JsonValidate<T>` and `Valid<Json<T>>` are of `Json`.
fn wraps_one_like(ty: &Type, extractor: &str) -> bool {
    let is_like = |ty: &Type| {
        let name = types::name_of(ty).filter(|name| types::wrapped_in(ty, name).is_some());
        name.is_some_and(|name| name.ends_with(extractor) || name.starts_with(&format!("{extractor}Valid")))
    };
    let is_state = ["State", "Extension", "Data", "ReqData"].iter().any(|name| types::is_named(ty, name));
    !is_state && types::find(ty, is_like).is_some()
}

/// Reports a parameter that is no argument, although the handler plainly needs something of the request there.
fn refuse_unread(ty: &Type, keys: &mut Keys<'_>) {
    let reads = [("Json", "body"), ("Form", "body"), ("Query", "query"), ("Path", "path")];
    if types::name_of(ty).is_some_and(|name| name.starts_with("Multipart")) {
        let message = "a tool cannot send a multipart body: write a tool that takes the file as `Base64`";
        keys.diagnostics.error(ty, message);
    } else if is_raw_body(ty) {
        let message = "say what the body is, so that agents can send it: add `#[mcp(body = String)]` for text, or \
                       `#[mcp(body = Type)]` for JSON";
        keys.diagnostics.error(ty, message);
    } else if let Some((_, key)) = reads.iter().find(|(extractor, _)| wraps_one_like(ty, extractor)) {
        let message =
            format!("say what this extractor reads, so that agents can send it: add `#[mcp({key} = Type)]`");
        keys.diagnostics.error(ty, message);
    } else if keys.entry("sensitive").is_some() {
        keys.error_at(
            "sensitive",
            "this is no argument: add `body = Type` if it reads the body, or remove `sensitive`",
        );
    }
}

/// The extractor inside an `Option` or a `Result`, by which a handler deals with a refusal itself.
fn without_rejection(ty: &Type) -> &Type {
    types::wrapped_in(ty, "Option").unwrap_or_else(|| types::ok_type(ty))
}

/// The `new` of `new` or of `Json(new)`.
fn bound_name(pattern: &Pat) -> Option<LitStr> {
    match pattern {
        Pat::Ident(name) => Some(name_literal(&name.ident)),
        Pat::TupleStruct(wrapper) => bound_name(wrapper.elems.first()?),
        _ => None,
    }
}

/// The `T` of a returned `Json<T>`, or `()` if the signature shows that there is no body.
fn answer_type(signature: &Signature) -> Option<Type> {
    let nothing = || syn::parse_quote_spanned!(Span::call_site()=> ());
    let ReturnType::Type(_, ty) = &signature.output else { return Some(nothing()) };
    let is_status = |ty: &Type| types::is_named(ty, "StatusCode") || types::is_named(ty, "NoContent");
    // The description stands outside the function, and can name none of these.
    let is_open = |ty: &Type| {
        matches!(ty, Type::ImplTrait(_))
            || signature.generics.type_params().any(|own| types::is_named(ty, &own.ident.to_string()))
    };
    let (mut ty, mut is_in_alias): (&Type, bool) = (ty, false);
    loop {
        let name = types::name_of(ty).unwrap_or_default();
        ty = match (types::peel(ty), types::wrapped_in(ty, &name)) {
            // axum has the body after the status and the headers, and actix-web before the status.
            (Type::Tuple(parts), _) => match parts.elems.iter().rfind(|part| !is_status(part)) {
                Some(body) => body,
                // An alias can put a wrapper around its `()`.
                None => return (!is_in_alias).then(nothing),
            },
            (_, Some(inner)) if name == "Json" => {
                let is_nameable =
                    types::find(inner, is_open).is_none() && signature.generics.lifetimes().next().is_none();
                return is_nameable.then(|| inner.clone());
            }
            (_, Some(inner)) if name.ends_with("Result") || name == "Option" => {
                is_in_alias |= !matches!(name.as_str(), "Result" | "Option");
                inner
            }
            _ => return is_status(ty).then(nothing),
        };
    }
}

/// Reports a function that has no `handles`, and that only a router can call. One error then stands for those
/// that each of its parameters would get.
pub(super) fn is_missing_route(written: &WrittenMethod, diagnostics: &mut Diagnostics) -> bool {
    let takes_extractor = |typed: &PatType| {
        let attributes = attributes::named(&typed.attrs, PARAM);
        let mut unreported = Diagnostics::default();
        let keys = Keys::from_attributes(&attributes, param::KEYS, &mut unreported);
        let is_spelt_out =
            types::is_in_module(&typed.ty, &["web", "axum"]) || matches!(*typed.pat, Pat::TupleStruct(_));
        param::PART_KEYS.iter().any(|key| keys.entry(key).is_some())
            || (attributes.is_empty() && is_spelt_out && types::is_named_like_extractor(&typed.ty))
    };
    let is_response = |ty: &Type| types::is_impl_of(ty, &["IntoResponse", "Responder"]);
    let is_handler = typed_params(&written.signature).any(takes_extractor)
        || matches!(&written.signature.output, ReturnType::Type(_, ty) if types::find(ty, is_response).is_some())
        || ROUTE_ATTRIBUTES.iter().any(|name| attributes::has(&written.attributes, name));
    let is_missing = is_handler && written.signature.receiver().is_none();
    if is_missing {
        let message = "a web handler is reached through its route: name that in `#[mcp_tool]`, as in \
                       `handles = \"GET /articles/{slug}\"`";
        diagnostics.error(&written.signature.ident, message);
    }
    is_missing
}
