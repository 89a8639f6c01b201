//! Writes what one parameter needs: its description, the type that is decoded, and how the decoded
//! value is passed to the method.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprUnary, Ident, Lit, LitInt, LitStr, Type, TypeSlice};

use super::tokens::{cfg_attributes, located_at, runtime_at, with_type};
use crate::api::model::{Binding, Block, Method, Param, Role, Rule, ToolKeys};
use crate::syntax::expressions::{as_literal, as_string_literal, is_ident, peel};
use crate::syntax::last_name;
use crate::syntax::types::{ParamType, is_named, is_named_like_extractor, wrapped_in};

/// A constant expression of the runtime's type `Param`, as an element of a list.
pub(super) fn description(block: &Block, param: &Param) -> TokenStream {
    let Param { name, docs, .. } = param;
    let runtime = runtime_at(block, param.ty.span());
    let ty = owned_type(block, param);
    let span = located_at(&param.ty);
    let source = quote_spanned!(span=> #runtime::SchemaOf::<#ty>::__MCP_SOURCE);
    let mut description = match (param.role, &param.schema) {
        (Role::Argument, Some(schema)) => with_schema(block, param, schema),
        (Role::Argument, None) => {
            let is_odd = is_named_like_extractor(&param.ty);
            let constructor = Ident::new(if is_odd { "argument_like_extractor" } else { "argument" }, span);
            quote_spanned!(span=> #source.#constructor::<#ty>(#name, &[#(#docs),*]))
        }
        (Role::Flatten, _) => quote_spanned!(span=> #source.flatten::<#ty>(#name)),
        (Role::Inject, _) => {
            let injected = quote_spanned!(span=> #runtime::Injected::<#ty>);
            let access = match lent(param) {
                Some(ParamType { mutable: true, .. }) => quote!(Mutable),
                Some(_) => quote!(Shared),
                None => quote!(Value(#injected::__MCP_CLONER)),
            };
            quote_spanned!(span=> #runtime::Param::inject::<#ty>(#name, #injected::__MCP_FROM_CALL, #runtime::PassMode::#access))
        }
    };
    if let Some(binding) = &param.binding {
        let part = match binding {
            Binding::Subject => quote!(Subject),
            Binding::Tenant => quote!(Tenant),
            Binding::Claim(name) => quote!(Claim(#name)),
        };
        description.extend(quote!(.bound_to(#runtime::CallerPart::#part)));
    }
    description.extend(sensitivity(param.sensitive, &param.sensitive_fields));
    if let Some(function) = &param.validate {
        description.extend(validation(&runtime, param, &ty, function));
    }
    let mut rules: Vec<_> = param.rules.iter().map(|rule| set_rule(&runtime, rule)).collect();
    if let Some(default) = &param.default {
        // The default is written twice: as the value for a call, and as JSON for the schema. The two
        // `&` choose between a type that can be serialised and one that cannot.
        let value = with_type(&ty, &default_value(&runtime, param, default));
        description.extend(quote!(.default(|| #runtime::erase::<#ty>(#value))));
        // A type that is read by a module would not write itself in that form.
        if param.with.is_none() {
            rules.push(quote!(__mcp_rules.default((&&#runtime::DefaultValue::<#ty>(#value)).__mcp_json());));
        }
    }
    if !rules.is_empty() {
        description.extend(quote!(.rules(|__mcp_rules| { #(#rules)* })));
    }
    let cfgs = cfg_attributes(&param.conditions);
    quote!(#cfgs #description)
}

/// The calls to append to a description for `sensitive`.
pub(super) fn sensitivity(is_whole: bool, fields: &[LitStr]) -> TokenStream {
    let whole = is_whole.then(|| quote!(.sensitive()));
    let fields = (!fields.is_empty()).then(|| quote!(.sensitive_fields(&[#(#fields),*])));
    quote!(#whole #fields)
}

/// The description of an argument that has `schema`, and perhaps `with`. For an `Option`, both can be about
/// what is inside. A module is about the whole if it has `option` in its name, as those of time and chrono do.
fn with_schema(block: &Block, param: &Param, schema: &Type) -> TokenStream {
    let Param { name, docs, .. } = param;
    let ty = owned_type(block, param);
    let runtime = runtime_at(block, param.ty.span());
    let inside_option = wrapped_in(&param.ty, "Option");
    let schema = match inside_option {
        Some(_) if !is_named(schema, "Option") => {
            quote_spanned!(located_at(schema)=> ::core::option::Option<#schema>)
        }
        _ => quote!(#schema),
    };
    let describe = |reader: TokenStream| {
        let source = quote!(#runtime::SchemaOf::<#schema>::__MCP_SOURCE);
        quote_spanned! {located_at(&param.ty)=>
            #source.argument_with_schema::<#reader, #schema>(#name, &[#(#docs),*])
        }
    };
    let Some(module) = &param.with else {
        return describe(quote_spanned!(located_at(&param.ty)=> #runtime::ByType<#ty>));
    };
    let reads_option =
        matches!(peel(module), Expr::Path(module) if last_name(&module.path).contains("option"));
    let (value, description) = match inside_option.filter(|_| !reads_option) {
        Some(inner) => {
            let inner = owned_type(block, &Param { ty: inner.clone(), ..param.clone() });
            (inner, describe(quote!(#runtime::Optional<__McpReader>)))
        }
        None => (ty, describe(quote!(__McpReader))),
    };
    let deserializer = Ident::new("__mcp_deserializer", located_at(module));
    let read = quote_spanned!(located_at(module)=> #module::deserialize(#deserializer));
    quote!(({
        struct __McpReader;
        impl #runtime::Reader for __McpReader {
            type Value = #value;
            fn read<'de, D: #runtime::Deserializer<'de>>(#deserializer: D) -> ::core::result::Result<#value, D::Error> {
                #read
            }
        }
        #description
    }))
}

/// A call to append to the description, which passes the decoded value to the user's function. Of an
/// `Option`, the function gets what is inside, if anything is.
fn validation(runtime: &TokenStream, param: &Param, ty: &TokenStream, function: &Expr) -> TokenStream {
    let span = located_at(function);
    let value = Ident::new("__mcp_value", span);
    let checked = quote_spanned!(span=> #runtime::validated(#function(#value)));
    let decoded = quote!(#runtime::unerase::<#ty>(#value));
    if ParamType::of(&param.ty).optional {
        quote!(.validate(|#value| #decoded.iter().try_for_each(|#value| #checked)))
    } else {
        quote!(.validate(|#value| { let #value = #decoded; #checked }))
    }
}

/// A call to append to the description, which fails the build if the parameter is an `Ask` that cannot
/// work in this method. The compiler decides, as an application can have an `Ask` of its own.
pub(super) fn refuse_ask(param: &Param, method: &Method, keys: &ToolKeys) -> Option<TokenStream> {
    let why_not = match (method.is_async, keys.preview) {
        (false, _) => "a method that takes an `Ask` waits for its answers: make it an `async fn`",
        (true, true) => "nobody can be asked in the dry run of a preview: remove `preview`, or the `Ask`",
        (true, false) => return None,
    };
    let may_be_ask = param.role == Role::Inject && is_named(ParamType::of(&param.ty).core, "Ask");
    may_be_ask.then(|| quote_spanned!(located_at(&param.ty)=> .cannot_ask(#why_not)))
}

/// The type that is decoded or injected. It is the parameter's own, with any borrow made owned:
/// `Option<&str>` gives `Option<String>`, and an injected `&dyn Trait` gives `Arc<dyn Trait>`.
fn owned_type(block: &Block, param: &Param) -> TokenStream {
    let written = ParamType::of(&param.ty);
    if !written.borrowed {
        return param.ty.to_token_stream();
    }
    // An error should point at the type that lacks a derive, and not at what is around it.
    let span = match written.core {
        Type::Slice(slice) => located_at(&slice.elem),
        core => located_at(core),
    };
    let runtime = runtime_at(block, span);
    let owned = match written.core {
        Type::Slice(TypeSlice { elem, .. }) => quote_spanned!(span=> #runtime::Vec<#elem>),
        core @ Type::TraitObject(_) if lent(param).is_some() => quote_spanned!(span=> #runtime::Arc<#core>),
        core if written.is_unsized() => quote_spanned!(span=> <#core as #runtime::ToOwned>::Owned),
        core => quote!(#core),
    };
    if written.optional { quote_spanned!(span=> ::core::option::Option<#owned>) } else { owned }
}

/// The parameter's type, if it is an injected reference. The runtime can then keep the value, and lend it.
fn lent(param: &Param) -> Option<ParamType<'_>> {
    Some(ParamType::of(&param.ty)).filter(|ty| param.role == Role::Inject && ty.borrowed && !ty.optional)
}

/// The statement that takes the parameter's value into `variable`, and the expression that passes it to the method.
pub(super) fn passing(block: &Block, param: &Param, variable: &Ident) -> (TokenStream, TokenStream) {
    let ty = owned_type(block, param);
    let written = ParamType::of(&param.ty);
    if lent(param).is_some() {
        let argument = match written {
            ParamType { mutable: true, .. } => quote!(&mut *#variable),
            ParamType { core: Type::TraitObject(_), .. } => quote!(&**#variable),
            _ => quote!(&*#variable),
        };
        return (quote!(let mut #variable = __mcp_values.lend::<#ty>();), argument);
    }
    let argument = match (written.borrowed, written.optional) {
        (false, _) => quote!(#variable),
        (true, false) => quote!(&#variable),
        (true, true) if written.is_unsized() => quote!(#variable.as_deref()),
        (true, true) => quote!(#variable.as_ref()),
    };
    (quote!(let #variable = __mcp_values.take::<#ty>();), argument)
}

/// A statement that records one constraint or example in `__mcp_rules`.
fn set_rule(runtime: &TokenStream, rule: &Rule) -> TokenStream {
    let setter = &rule.setter;
    let mut value = widen_integer(&rule.value);
    if setter == "example" {
        value = quote_spanned!(located_at(&rule.value)=> #runtime::Probe::example(#value));
    }
    quote!(__mcp_rules.#setter(#value);)
}

/// The default as a value of the [`owned_type`], so that `default = "x"` serves a `&str` as well as
/// an `Option<String>`.
fn default_value(runtime: &TokenStream, param: &Param, default: &Expr) -> TokenStream {
    let written = ParamType::of(&param.ty);
    // The default of an `Option` can be written with `Some` or without.
    let inner = match peel(default) {
        none if written.optional && is_ident(none, "None") => return quote!(#default),
        Expr::Call(some) if written.optional && is_ident(&some.func, "Some") => {
            some.args.first().unwrap_or(default)
        }
        _ => default,
    };
    let value = match peel(inner) {
        _ if written.is_unsized() || as_string_literal(inner).is_some() => {
            quote_spanned!(located_at(inner)=> #runtime::Probe::default_from(#inner))
        }
        // A constant for a `String` is most often a `&str`.
        Expr::Path(_) if is_named(written.core, "String") => {
            quote_spanned!(located_at(inner)=> #runtime::ToOwned::to_owned(&*#inner))
        }
        Expr::Reference(reference) if written.borrowed => reference.expr.to_token_stream(),
        _ => quote!(#inner),
    };
    if written.optional { quote!(::core::option::Option::Some(#value)) } else { value }
}

/// Gives an integer without a suffix the type `i128`. Left alone it would be an `i32`, which is too
/// small for the bounds of a `u64`.
fn widen_integer(expression: &Expr) -> TokenStream {
    if let Expr::Unary(ExprUnary { op, expr, .. }) = peel(expression) {
        let operand = widen_integer(expr);
        return quote!(#op #operand);
    }
    match as_literal(expression) {
        Some(Lit::Int(integer)) if integer.suffix().is_empty() => {
            LitInt::new(&format!("{}i128", integer.base10_digits()), integer.span()).to_token_stream()
        }
        _ => quote!(#expression),
    }
}
