//! Writes the description of a web handler. Nothing here names the function, which is never called directly.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use super::param::sensitivity;
use super::tokens::{cfg_attributes, located_at, option, runtime_at};
use crate::api::model::{Block, Extractor, Handler, RequestPart, Route};

/// The fields `returns` and `call` of the runtime's `Tool`.
pub(super) fn fields(block: &Block, handler: &Handler, route: &Route) -> TokenStream {
    let runtime = &block.runtime;
    let Route { verb, path, .. } = route;
    let reserved = option(handler.reserved.as_ref().map(|words| quote!(&[#(#words),*])));
    let has_returns = handler.is_return_declared;
    let extractors = handler.extractors.iter().map(|own| extractor(block, own));
    let output = match &handler.returns {
        Some(ty) if handler.is_return_declared => {
            let schema = schema(block, ty);
            quote!(#runtime::OutputType::of_handler(#schema))
        }
        Some(ty) => quote!((&&&&#runtime::Probe::<#ty>::new()).__mcp_answer()),
        None => quote!(#runtime::OutputType::Untyped { type_name: "" }),
    };
    quote! {
        returns: || #runtime::Returns::of_handler(#output),
        call: #runtime::Method::Handler(&#runtime::Handles {
            verb: #verb,
            path: #path,
            reserved: #reserved,
            has_returns: #has_returns,
            extractors: || #runtime::Vec::from([#(#extractors),*]),
        }),
    }
}

/// An expression for the type's schema, which fails to compile if it has none.
fn schema(block: &Block, ty: &Type) -> TokenStream {
    let runtime = runtime_at(block, ty.span());
    quote_spanned!(located_at(ty)=> (&&&&#runtime::Probe::<#ty>::new()).__mcp_schema())
}

fn extractor(block: &Block, extractor: &Extractor) -> TokenStream {
    let runtime = &block.runtime;
    let Extractor { name, ty, docs, .. } = extractor;
    let part = match extractor.part {
        RequestPart::Variable(position) => quote!(Variable(#position)),
        RequestPart::Path => quote!(Path),
        RequestPart::Query => quote!(Query),
        RequestPart::Json => quote!(Json),
        RequestPart::Form => quote!(Form),
        RequestPart::Text => quote!(Text),
    };
    let schema = schema(block, ty);
    let codec = quote!((&&#runtime::Probe::<#ty>::new()).__mcp_codec(#schema));
    let sensitivity = sensitivity(extractor.sensitive, &extractor.sensitive_fields);
    let cfgs = cfg_attributes(&extractor.conditions);
    quote!(#cfgs (#runtime::RequestPart::#part, #runtime::Param::with_codec(#name, &[#(#docs),*], #codec) #sensitivity))
}
