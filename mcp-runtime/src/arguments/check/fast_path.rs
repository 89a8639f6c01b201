//! Recognises, in one pass over their text, arguments that need no repair and no word of refusal.
//!
//! It builds no index, which for a large argument costs more than the check. Failing decides nothing: the
//! checker then looks, as it does at every union, map and pattern.

use crate::json::{JsonText, MAX_DEPTH, Scanner, Type, scalar};
use crate::schema::shape::{Alternative, Kind, List, Object, ShapeId, Shapes};

/// What `member` makes of the name and the JSON of each argument, if the checker would find them
/// valid as they are.
pub(crate) fn members<'a, M>(
    shapes: &'a Shapes,
    arguments: &'a JsonText,
    member: impl Fn(&'a str, &'a str) -> M,
) -> Option<Vec<M>> {
    let mut pass = Pass { shapes, scanner: Scanner::new(arguments.get()) };
    let mut members = Vec::new();
    let ty = pass.scanner.advance()?;
    let Kind::Object(root) = &pass.only_form(Shapes::ROOT, ty)?.kind else { return None };
    pass.object(root, 1, |name, json| members.push(member(name, json)))?;
    Some(members)
}

/// Each method moves past one value, and gives `None` if that value may not fit.
struct Pass<'a> {
    shapes: &'a Shapes,
    scanner: Scanner<'a>,
}

impl<'a> Pass<'a> {
    #[inline]
    fn only_form(&self, id: ShapeId, ty: Type) -> Option<&'a Alternative> {
        let mut only = None;
        for alternative in &self.shapes[id].alternatives {
            if alternative.takes(ty) && only.replace(alternative).is_some() {
                return None;
            }
        }
        only.filter(|alternative| alternative.other_rules.is_none())
    }

    /// `depth` is the number of containers that the value is in.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "most values are plain texts, which then cost no call")]
    fn value(&mut self, id: ShapeId, ty: Type, depth: usize) -> Option<()> {
        let kind = &self.only_form(id, ty)?.kind;
        let start = self.scanner.position();
        match kind {
            Kind::Text(text) if text.format_rule.is_none() => {
                let is_escaped = self.scanner.pass_string();
                let fits = (text.length.is_free() && !is_escaped)
                    || text.length.admits(scalar::string(self.scanner.since(start))?.chars().count());
                fits.then_some(())
            }
            _ => self.other_value(kind, ty, depth),
        }
    }

    fn other_value(&mut self, kind: &'a Kind, ty: Type, depth: usize) -> Option<()> {
        let start = self.scanner.position();
        let fits = match (kind, ty) {
            (Kind::Object(object), _) => return self.object(object, depth + 1, |_, _| ()),
            (Kind::List(list), _) => return self.list(list, depth + 1),
            (Kind::Any | Kind::Null | Kind::Bool, _) => return self.anything(ty, depth),
            (Kind::Integer { min, max }, _) => {
                self.scanner.pass_word();
                (*min..=*max).contains(&scalar::short_integer(self.scanner.since(start))?.into())
            }
            (Kind::Number { bounds, .. }, _) => {
                self.scanner.pass_word();
                bounds.admit(scalar::float(self.scanner.since(start))?)
            }
            (Kind::Choice(choices), Type::String) => {
                self.scanner.pass_string();
                let content = scalar::string(self.scanner.since(start))?;
                choices.iter().any(|own| own == &*content)
            }
            (Kind::Text(_) | Kind::Choice(_) | Kind::Decimal(_), _) => false,
        };
        fits.then_some(())
    }

    /// Only its nesting can be too much.
    fn anything(&mut self, ty: Type, depth: usize) -> Option<()> {
        match ty {
            Type::String => _ = self.scanner.pass_string(),
            Type::Null | Type::Bool | Type::Number => self.scanner.pass_word(),
            Type::Array | Type::Object => {
                self.enter(depth + 1)?;
                while let Some(ty) = self.scanner.advance() {
                    self.anything(ty, depth + 1)?;
                }
            }
        }
        Some(())
    }

    fn list(&mut self, list: &List, depth: usize) -> Option<()> {
        self.enter(depth).filter(|()| !list.unique)?;
        let mut length = 0;
        while let Some(ty) = self.scanner.advance() {
            self.value(list.at(length), ty, depth)?;
            length += 1;
        }
        list.length.admits(length).then_some(())
    }

    /// `found` is given the name and the JSON of each member.
    #[inline]
    fn object(
        &mut self,
        object: &'a Object,
        depth: usize,
        mut found: impl FnMut(&'a str, &'a str),
    ) -> Option<()> {
        self.enter(depth)
            .filter(|()| object.properties.len() <= u64::BITS as usize && object.size.is_free())?;
        // One bit for each property. They mostly come in the order in which they were declared.
        let mut seen = 0_u64;
        let mut expected = object.declared_order.iter().copied();
        while self.scanner.advance().is_some() {
            let start = self.scanner.position();
            let key =
                (!self.scanner.pass_string()).then(|| self.scanner.since(start + 1))?.strip_suffix('"')?;
            let index = expected.next().filter(|&index| object.properties[index].name == key);
            let index = index.or_else(|| object.position(key)).filter(|index| seen & 1 << index == 0)?;
            let property = &object.properties[index];
            let ty = self.scanner.advance()?;
            let start = self.scanner.position();
            self.value(property.shape, ty, depth)?;
            found(&property.name, self.scanner.since(start));
            seen |= 1 << index;
        }
        let mut properties = object.properties.iter().enumerate();
        properties.all(|(index, property)| !property.required || seen & 1 << index != 0).then_some(())
    }

    fn enter(&mut self, depth: usize) -> Option<()> {
        self.scanner.enter();
        (depth <= MAX_DEPTH).then_some(())
    }
}
