//! What can be told from how a type is written.

use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, Ident, Path, PathArguments, Type, TypeParamBound, parse_quote};

/// Looks through parentheses and the invisible groups that `macro_rules!` adds.
pub fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peel(&group.elem),
        Type::Paren(paren) => peel(&paren.elem),
        other => other,
    }
}

pub fn is_named(ty: &Type, name: &str) -> bool {
    matches!(peel(ty), Type::Path(path) if crate::parse::last_name(&path.path) == name)
}

/// The `T` of `Wrapper<T>`.
pub fn inside<'a>(ty: &'a Type, wrapper: &str) -> Option<&'a Type> {
    let Type::Path(path) = peel(ty) else { return None };
    match first_argument(&path.path, wrapper)? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}

/// The two types of what is written as `Result<T, E>`. The whole stands in for one that is not written.
pub fn result_parts(ty: &Type) -> [&Type; 2] {
    let error = || {
        let Type::Path(path) = peel(ty) else { return None };
        let last = path.path.segments.last().filter(|last| last.ident == "Result")?;
        let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
        let GenericArgument::Type(error) = arguments.args.iter().nth(1)? else { return None };
        Some(error)
    };
    [inside(ty, "Result").unwrap_or(ty), error().unwrap_or(ty)]
}

fn first_argument<'a>(path: &'a Path, name: &str) -> Option<&'a GenericArgument> {
    match &path.segments.last().filter(|last| last.ident == name)?.arguments {
        PathArguments::AngleBracketed(arguments) => arguments.args.first(),
        _ => None,
    }
}

/// The `T` of `Pin<Box<dyn Future<Output = T>>>`, which is how `#[async_trait]` writes a method.
pub fn boxed_future_output(ty: &Type) -> Option<&Type> {
    let Type::TraitObject(object) = peel(inside(inside(ty, "Pin")?, "Box")?) else { return None };
    object.bounds.iter().find_map(|bound| match bound {
        TypeParamBound::Trait(bound) => match first_argument(&bound.path, "Future")? {
            GenericArgument::AssocType(output) => Some(&output.ty),
            _ => None,
        },
        _ => None,
    })
}

/// A parameter's type, split into `Option`, `&` and the rest.
pub struct Layers<'a> {
    pub optional: bool,
    pub borrowed: bool,
    pub core: &'a Type,
}

impl<'a> Layers<'a> {
    pub fn of(ty: &'a Type) -> Self {
        let option = inside(ty, "Option");
        let optional = option.is_some();
        match peel(option.unwrap_or(ty)) {
            Type::Reference(reference) => Self { optional, borrowed: true, core: peel(&reference.elem) },
            core => Self { optional, borrowed: false, core },
        }
    }

    /// Whether the core has no size, and so is decoded as its owned counterpart.
    pub fn is_unsized(&self) -> bool {
        self.borrowed
            && (matches!(self.core, Type::Slice(_))
                || is_named(self.core, "str")
                || is_named(self.core, "Path"))
    }
}

/// The first part of `ty`, itself included, that passes `test`.
pub fn find(ty: &Type, test: fn(&Type) -> bool) -> Option<Type> {
    struct Finder(fn(&Type) -> bool, Option<Type>);
    impl VisitMut for Finder {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            if self.1.is_none() && self.0(ty) {
                self.1 = Some(ty.clone());
            }
            visit_mut::visit_type_mut(self, ty);
        }
    }
    let mut finder = Finder(test, None);
    finder.visit_type_mut(&mut ty.clone());
    finder.1
}

/// Rewrites a method's types so that they mean the same outside the method and its impl.
pub struct Detach<'a> {
    pub lifetimes: Vec<Ident>,
    pub of_trait: Option<&'a Path>,
    pub associated_types: &'a [Ident],
}

impl VisitMut for Detach<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if self.lifetimes.contains(&lifetime.ident) {
            lifetime.ident = Ident::new("_", lifetime.ident.span());
        }
    }

    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        visit_mut::visit_type_path_mut(self, ty);
        let mut segments = ty.path.segments.iter();
        if let (Some(first), Some(second)) = (segments.next(), segments.next())
            && let Some(of_trait) = self.of_trait
            && first.ident == "Self"
            && self.associated_types.contains(&second.ident)
        {
            *ty = parse_quote!(<#first as #of_trait>::#second #(::#segments)*);
        }
    }
}
