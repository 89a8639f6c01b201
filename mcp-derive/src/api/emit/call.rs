//! Writes the two closures around a method: one describes what it returns, and one calls it.
//!
//! The macro cannot tell whether a return type is a `Result`, or what kind of error it has. Both
//! closures ask the compiler, by calling methods on several references to a `Probe` of the type. The
//! runtime's `api/generated/classify.rs` explains how that works. The number of `&` before each call
//! here must be one more than that of the first impl which is to be tried there.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Type};

use super::param;
use super::tokens::{cfg_attributes, located_at, runtime_at};
use crate::api::model::{Block, Method, Target};
use crate::syntax::types::{error_type, ok_type};

/// All that is needed to call a method.
pub(super) struct Invocation<'a> {
    pub block: &'a Block,
    pub method: &'a Method,
    /// The method's own `map_err`, which must fit its error.
    pub own_map_err: Option<&'a Expr>,
    /// A `map_err` that it shares with other methods, and that may be meant only for those.
    pub shared_map_err: Option<&'a Expr>,
    /// The method of the runtime's `Probe` that says what may be returned, such as `prompt_output`.
    pub output_class: &'static str,
}

impl Invocation<'_> {
    /// A closure that gives the runtime's `Returns`. With several `output_names`, it compiles only if
    /// the value is a tuple of as many parts.
    pub(super) fn describe_return_type(&self, output_names: &[Ident]) -> TokenStream {
        let ty = &self.method.returns;
        let runtime = runtime_at(self.block, ty.span());
        let output = self.output();
        let error_class = self.error_class();
        let probe = if matches!(ty, Type::Infer(_)) {
            let (take_values, call) = self.bare_call();
            quote!(#runtime::Probe::returned_by(|mut __mcp_values| async move { #take_values #call }))
        } else {
            quote_spanned!(located_at(ty)=> #runtime::Probe::<#ty>::new())
        };
        let parts = output_names.len();
        let tuple_assertion = output_names
            .get(1)
            .map(|name| quote_spanned!(located_at(name)=> __mcp_value.has_parts::<#parts>();));
        quote_spanned! {located_at(ty)=>
            || {
                let __mcp_probe = #probe;
                let (__mcp_value, __mcp_error) = (&&__mcp_probe).__mcp_split().probes(__mcp_probe);
                #tuple_assertion
                #runtime::Returns::new(#output, #error_class.info(__mcp_error.__mcp_variants()))
            }
        }
    }

    /// The runtime's `Method`: a closure that takes the values of the parameters, calls the method,
    /// and converts what it returns.
    pub(super) fn call(&self) -> TokenStream {
        let span = self.method.signature.ident.span();
        let runtime = runtime_at(self.block, span);
        let values = quote!(mut __mcp_values);
        let body = self.call_body();
        if self.method.is_async {
            quote_spanned!(span=> #runtime::Method::Async(|#values| #runtime::Box::pin(async move #body)))
        } else {
            quote_spanned!(span=> #runtime::Method::Blocking(|#values| #body))
        }
    }

    /// The statements that take the parameters' values, and the expression that calls the method with them.
    fn bare_call(&self) -> (TokenStream, TokenStream) {
        let Self { block, method, .. } = self;
        let mut take_values = Vec::new();
        let mut arguments = Vec::new();
        if method.signature.receiver().is_some() {
            arguments.push(quote!(__mcp_values.object::<Self>()));
        }
        for (index, param) in method.params.iter().enumerate() {
            let variable = format_ident!("__mcp_{index}", span = located_at(&param.name));
            let cfgs = cfg_attributes(&param.conditions);
            let (take, argument) = param::passing(block, param, &variable);
            take_values.push(quote!(#cfgs #take));
            arguments.push(quote!(#cfgs #argument));
        }

        let path = self.method_path();
        let wait = method.is_async.then(|| quote!(.await));
        (quote!(#(#take_values)*), quote_spanned!(located_at(&method.returns)=> #path(#(#arguments),*) #wait))
    }

    fn call_body(&self) -> TokenStream {
        let Self { block, method, .. } = self;
        let (take_values, call) = self.bare_call();
        let output = self.output();
        let error_class = self.error_class();
        let runtime = runtime_at(block, method.returns.span());
        quote_spanned! {located_at(&method.returns)=>
            {
                #take_values
                let __mcp_returned = #call;
                let __mcp_probe = #runtime::Probe::of(&__mcp_returned);
                let __mcp_split = (&&__mcp_probe).__mcp_split();
                let (__mcp_value, __mcp_error) = __mcp_split.probes(__mcp_probe);
                #output.finish(__mcp_split.result(__mcp_returned), #error_class)
            }
        }
    }

    /// A trait's method is named with its trait, since the type may have another of the same name.
    fn method_path(&self) -> TokenStream {
        let ident = &self.method.signature.ident;
        match &self.block.target {
            Target::Impl { of_trait: Some(path), .. } | Target::Trait { path, .. } => {
                quote!(<Self as #path>::#ident)
            }
            Target::Impl { of_trait: None, .. } => quote!(Self::#ident),
            Target::Function { .. } => quote!(#ident),
        }
    }

    /// An expression for how the value is written, from its probe `__mcp_value`. It has the same span
    /// in both closures, so rustc reports a type that cannot be returned only once.
    fn output(&self) -> TokenStream {
        let span = located_at(ok_type(&self.method.returns));
        let class = Ident::new(self.output_class, span);
        quote_spanned!(span=> (&&&&__mcp_value).#class())
    }

    /// An expression for how the error becomes a `ToolError`, from its probe `__mcp_error`.
    fn error_class(&self) -> TokenStream {
        let probe = quote!(__mcp_error);
        match (self.own_map_err, self.shared_map_err) {
            (Some(map), _) => quote_spanned!(located_at(map)=> (&&#probe.with_own(#map)).__mcp_mapping()),
            (None, Some(map)) => {
                quote_spanned!(located_at(map)=> (&&&&#probe.with(#map, #map)).__mcp_mapping())
            }
            (None, None) => {
                quote_spanned!(located_at(error_type(&self.method.returns))=> (&&&&&#probe).__mcp_class())
            }
        }
    }
}
