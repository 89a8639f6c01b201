//! Makes up a value of a shape, to ask a Rust type about another value that must stand beside it.

use super::describe::format_example;
use super::shape::{Alternative, Kind, ShapeId, Shapes};
use crate::text::object_text;

/// The most items of a list in a sample, and the most characters of a text.
pub(super) const MAX_SAMPLE_ITEMS: usize = 32;

impl Shapes {
    /// Values of an alternative: of an object, one with only the required properties, and one with each further property.
    /// Where `alternative` holds a struct, they go through that struct's values in the same way.
    #[cfg(feature = "cli")]
    pub(super) fn samples_of(&self, alternative: &Alternative, depth: u8) -> Vec<String> {
        let inside = |id: ShapeId| {
            let alternatives = self[id].alternatives.iter().filter(|_| depth > 0);
            let inner = alternatives.flat_map(|alternative| self.samples_of(alternative, depth - 1));
            std::iter::once(self.filled_sample(id)).chain(inner).take(MAX_SAMPLE_ITEMS).collect::<Vec<_>>()
        };
        match &alternative.kind {
            Kind::List(list) if list.prefix.is_empty() => {
                inside(list.item).iter().map(|item| format!("[{item}]")).collect()
            }
            Kind::Object(object) => {
                let with = |name: &str, json: String| {
                    let others = object.properties.iter().filter(|own| own.required && own.name != name);
                    let others = others.map(|own| (&*own.name, self.filled_sample(own.shape)));
                    object_text(others.chain([(name, json)]))
                };
                let each = object.properties.iter().map(|own| (&own.name, inside(own.shape)));
                each.flat_map(|(name, values)| values.into_iter().map(|json| with(name, json))).collect()
            }
            _ => Vec::new(),
        }
    }

    /// As [`Self::sample`], but not `null` where the shape takes anything else.
    #[cfg(feature = "cli")]
    fn filled_sample(&self, id: ShapeId) -> String {
        let alternative =
            self[id].alternatives.iter().find(|alternative| !matches!(alternative.kind, Kind::Null));
        alternative.map_or_else(|| "null".to_owned(), |alternative| self.sample_of_form(alternative, 3))
    }

    /// A small value that the shape's Rust type is likely to take, as JSON.
    pub(super) fn sample(&self, id: ShapeId, depth: u8) -> String {
        let shape = &self[id];
        if let Some(example) = &shape.example {
            return example.to_string();
        }
        // A recursive enum ends at a variant that holds nothing.
        let simplest = shape.alternatives.iter().min_by_key(|alternative| match &alternative.kind {
            Kind::Null => 0,
            Kind::Object(object) => 2 + object.properties.len(),
            _ => 1,
        });
        let (Some(alternative), Some(depth)) = (simplest, depth.checked_sub(1)) else {
            return "null".to_owned();
        };
        self.sample_of_form(alternative, depth)
    }

    fn sample_of_form(&self, alternative: &Alternative, depth: u8) -> String {
        match &alternative.kind {
            Kind::Any | Kind::Null => "null".to_owned(),
            Kind::Bool => "true".to_owned(),
            Kind::Integer { min, max } => 1.max(*min).min(*max).to_string(),
            Kind::Number { .. } => "1".to_owned(),
            Kind::Decimal(_) => "\"1\"".to_owned(),
            Kind::Text(text) => {
                let digits = "1".repeat(text.length.min.clamp(1, MAX_SAMPLE_ITEMS));
                format!("\"{}\"", text.format.as_deref().and_then(format_example).unwrap_or(&digits))
            }
            Kind::Choice(choices) => choices.first().map_or_else(|| "null".to_owned(), ToString::to_string),
            Kind::List(list) => {
                let items: Vec<String> = (0..list.length.min.min(MAX_SAMPLE_ITEMS))
                    .map(|i| self.sample(list.at(i), depth))
                    .collect();
                format!("[{}]", items.join(","))
            }
            Kind::Object(object) => {
                let required = object.properties.iter().filter(|property| property.required);
                object_text(
                    required.map(|property| (property.name.as_str(), self.sample(property.shape, depth))),
                )
            }
        }
    }
}
