//! Gives schemars the schemas that utoipa writes.
//!
//! `OpenAPI` 3.1 has JSON Schema 2020-12, so only the place of the definitions and a few habits differ.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};
use utoipa::openapi::Required;
use utoipa::openapi::path::ParameterIn;
use utoipa::{IntoParams, ToSchema};

const COMPONENTS: &str = "#/components/schemas/";

/// Has the schema that `T` has for utoipa.
pub struct Utoipa<T>(PhantomData<T>);

impl<T: ToSchema> JsonSchema for Utoipa<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::name()
    }

    /// An `Option` is named as schemars names it, by which `Codec` knows a double one.
    fn schema_id() -> Cow<'static, str> {
        std::any::type_name::<T>().replace("core::option::", "").into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut definitions = Vec::new();
        T::schemas(&mut definitions);
        let mut definitions: Map<String, Value> =
            definitions.into_iter().map(|(name, schema)| (name, json!(schema))).collect();
        let mut own = json!(T::schema());
        // utoipa leaves out the type itself, to which a recursive one refers.
        if json!([own, definitions]).to_string().contains(&format!("{COMPONENTS}{}\"", T::name())) {
            definitions.entry(T::name()).or_insert_with(|| own.clone());
        }
        let known: Vec<String> = definitions.keys().cloned().collect();
        definitions.values_mut().chain([&mut own]).for_each(|schema| translate(schema, &known));
        generator.definitions_mut().extend(definitions);
        Schema::try_from(own).unwrap_or_default()
    }
}

/// The schema of a struct that utoipa knows only as the parameters of a query or a path.
pub(super) fn of_params<T: IntoParams>(_: &mut SchemaGenerator) -> Schema {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for parameter in T::into_params(|| Some(ParameterIn::Query)) {
        // The field is private.
        let example = json!(parameter).get_mut("example").map(Value::take);
        let mut schema = parameter.schema.map_or_else(|| json!({}), |schema| json!(schema));
        if let Some(keywords) = schema.as_object_mut() {
            keywords.extend(parameter.description.map(|text| ("description".to_owned(), text.into())));
            keywords.extend(example.map(|example| ("examples".to_owned(), json!([example]))));
        }
        translate(&mut schema, &[]);
        if parameter.required == Required::True {
            required.push(parameter.name.clone());
        }
        properties.insert(parameter.name, schema);
    }
    schemars::json_schema!({ "type": "object", "properties": properties, "required": required })
}

/// `known` has the names of the definitions.
fn translate(schema: &mut Value, known: &[String]) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.remove("discriminator");
    keywords.remove("xml");
    if keywords.get("propertyNames") == Some(&json!({ "type": "string" })) {
        keywords.remove("propertyNames");
    }
    // Only a whole OpenAPI document has a generic type's arguments, and the named types of a parameter. Any value
    // stands in for those, and is left to the type to check.
    if let Some(Value::String(reference)) = keywords.remove("$ref")
        && let Some(name) =
            reference.strip_prefix(COMPONENTS).filter(|name| known.iter().any(|own| own == name))
    {
        keywords.insert("$ref".to_owned(), format!("#/$defs/{name}").into());
    }
    if let Some(example) = keywords.remove("example") {
        keywords.entry("examples").or_insert_with(|| json!([example]));
    }
    // utoipa writes `oneOf` for an untagged enum too, whose variants can overlap.
    if let Some(variants) = keywords.remove("oneOf") {
        keywords.insert("anyOf".to_owned(), variants);
    }
    // It gives an unsigned integer the format of the signed one, which would halve its range.
    let is_unsigned = keywords.get("minimum").and_then(Value::as_f64).is_some_and(|minimum| minimum >= 0.0);
    if let (true, Some(Value::String(format))) = (is_unsigned, keywords.get_mut("format"))
        && matches!(format.as_str(), "int32" | "int64")
    {
        format.insert(0, 'u');
    }
    let inside = |schema: &mut Value| translate(schema, known);
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(inside),
            ("anyOf" | "allOf" | "prefixItems", Value::Array(parts)) => parts.iter_mut().for_each(inside),
            ("items" | "additionalProperties" | "propertyNames", inner) => inside(inner),
            _ => {}
        }
    }
}
