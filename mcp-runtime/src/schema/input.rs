//! Builds a tool's input schema from its parameters.

use std::collections::HashMap;

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::compile::compile;
use super::expand::{DECIMAL, expand, is_null, merge};
use super::shape::Shapes;
use super::{Document, Map, entries, object, text};
use crate::api::generated::param::{Codec, Param, Rules, Source};
use crate::api::generated::tool::{Tool, doc_text};
use crate::api::inject::Needs;
use crate::api::page::PageRequest;

pub struct Input {
    pub shapes: Shapes,
    /// Who takes each top-level key.
    pub owners: HashMap<String, Owner>,
    /// The flattened parameter that is a map, and so takes every other key.
    pub catch_all: Option<usize>,
    pub params: &'static [Param],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The index of a parameter.
    Param(usize),
    Runtime(Added),
}

/// An argument that the runtime adds to a tool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Added {
    Limit,
    Offset,
    DryRun,
    Fields,
    IdempotencyKey,
}

pub struct AddedArgument {
    pub role: Added,
    pub name: &'static str,
    pub schema: Value,
    pub required: bool,
}

impl Input {
    /// Fails with every mistake in the tool's parameters, each with its fix.
    pub fn new(tool: &Tool, extra: Vec<AddedArgument>) -> Result<(Self, Document), Vec<String>> {
        let mut builder = Builder {
            generator: SchemaSettings::draft2020_12().for_deserialize().into_generator(),
            properties: Map::new(),
            required: Vec::new(),
            flattened: Vec::new(),
            owners: HashMap::new(),
            catch_all: None,
            mistakes: Vec::new(),
        };
        for (index, param) in tool.params.iter().enumerate() {
            match param.source {
                Source::Argument(codec) => builder.argument(index, param, codec),
                Source::Flatten(codec) => builder.flatten(index, param, codec),
                Source::Inject(..) => {}
            }
        }
        for added in injected(tool).into_iter().chain(extra) {
            builder.add(added.name, Owner::Runtime(added.role), added.schema, added.required);
        }

        let Builder { mut generator, properties, required, flattened, owners, catch_all, mut mistakes } =
            builder;
        let definitions = generator.take_definitions(true);
        let mut root = object(json!({ "type": "object", "properties": properties }));
        if !required.is_empty() {
            root.insert("required".into(), required.into());
        }
        if !flattened.is_empty() {
            let whole = json!({ "allOf": [root, { "allOf": flattened }] });
            match <[Map; 1]>::try_from(expand(&whole, &definitions).alternatives) {
                Ok([only]) => root = only,
                Err(_) => _ = root.insert("allOf".into(), flattened.into()),
            }
        }
        let document = Document { root, definitions };
        match compile(&document) {
            Ok(shapes) if mistakes.is_empty() => {
                return Ok((Self { shapes, owners, catch_all, params: tool.params }, document));
            }
            Ok(_) => {}
            Err(reason) => mistakes.push(format!("a constraint on its arguments is not valid: {reason}")),
        }
        Err(mistakes)
    }

    pub fn owner(&self, key: &str) -> Option<Owner> {
        self.owners.get(key).copied().or(self.catch_all.map(Owner::Param))
    }
}

pub fn needs(tool: &Tool, wanted: Needs) -> bool {
    tool.params.iter().any(|param| matches!(param.source, Source::Inject(needs, _) if needs == wanted))
}

fn injected(tool: &Tool) -> Vec<AddedArgument> {
    let optional = |role, name, schema| AddedArgument { role, name, schema, required: false };
    let mut added = Vec::new();
    if needs(tool, Needs::Page) {
        added.push(optional(
            Added::Limit,
            "limit",
            json!({
                "type": "integer", "minimum": 1, "maximum": PageRequest::MAX_LIMIT,
                "default": PageRequest::default().limit(), "description": "The most items to return.",
            }),
        ));
        added.push(optional(
            Added::Offset,
            "offset",
            json!({
                "type": "integer", "format": "uint32", "minimum": 0, "default": 0,
                "description": "How many items to skip: the `next_offset` of the page before.",
            }),
        ));
    }
    if needs(tool, Needs::DryRun) {
        added.push(optional(Added::DryRun, "dry_run", json!({
            "type": "boolean", "default": false, "description": "Shows what would happen, and changes nothing.",
        })));
    }
    added
}

pub fn idempotency_key(tool: &Tool, required: bool) -> AddedArgument {
    // A preview needs none, which a schema for every client cannot say.
    let except_preview = required && needs(tool, Needs::DryRun);
    let description = "A new random value, such as a UUID, for each action. Send the same one to retry: the action is done only once.";
    let description = if except_preview {
        format!("{description} Required, except for a dry run.")
    } else {
        description.to_owned()
    };
    let schema = json!({ "type": "string", "minLength": 1, "maxLength": 200, "description": description });
    AddedArgument {
        role: Added::IdempotencyKey,
        name: "idempotency_key",
        schema,
        required: required && !except_preview,
    }
}

struct Builder {
    generator: SchemaGenerator,
    properties: Map,
    required: Vec<Value>,
    flattened: Vec<Value>,
    owners: HashMap<String, Owner>,
    catch_all: Option<usize>,
    mistakes: Vec<String>,
}

impl Builder {
    fn claim(&mut self, key: &str, owner: Owner) {
        if self.owners.insert(key.to_owned(), owner).is_some_and(|earlier| earlier != owner) {
            let by =
                if matches!(owner, Owner::Runtime(_)) { ", and the runtime adds one of them" } else { "" };
            self.mistakes
                .push(format!("it has two arguments named `{key}`{by}: rename the parameter or the field"));
        }
    }

    fn add(&mut self, key: &str, owner: Owner, schema: Value, required: bool) {
        self.claim(key, owner);
        self.properties.insert(key.to_owned(), schema);
        if required {
            self.required.push(key.into());
        }
    }

    fn argument(&mut self, index: usize, param: &Param, codec: Codec) {
        let mut schema = object((codec.schema)(&mut self.generator).into());
        let mut rules = <Rules as Default>::default();
        if let Some(state) = param.rules {
            state(&mut rules);
        }
        let constraints = self.constraints(param.name, &schema, &rules);
        schema = merge(schema.clone(), &constraints).unwrap_or(schema);
        let notes = [
            ("description", doc_text(param.docs).map(Value::from)),
            ("default", rules.default.filter(|_| !param.sensitive)),
            ("examples", (!rules.examples.is_empty()).then(|| rules.examples.into())),
            ("writeOnly", param.sensitive.then_some(true.into())),
        ];
        schema.extend(notes.into_iter().filter_map(|(key, note)| Some((key.to_owned(), note?))));
        let required = param.default.is_none() && (codec.missing)().is_none();
        self.add(param.name, Owner::Param(index), schema.into(), required);
    }

    /// The keywords that `range`, `length` and `pattern` stand for on this type.
    fn constraints(&mut self, name: &str, schema: &Map, rules: &Rules) -> Map {
        let forms = expand(&schema.clone().into(), self.generator.definitions()).alternatives;
        let has =
            |ty: &str| forms.iter().any(|form| text(form, "type") == Some(ty) && !form.contains_key("enum"));
        let numeric = has("integer") || has("number") || forms.iter().any(|form| form.contains_key(DECIMAL));
        let pattern = [rules.pattern.clone().map(Value::from), None];
        let lengths = [
            (has("string"), ["minLength", "maxLength"]),
            (has("array"), ["minItems", "maxItems"]),
            (has("object"), ["minProperties", "maxProperties"]),
        ];
        if rules.length.iter().flatten().any(|bound| !bound.is_u64()) {
            self.mistakes.push(format!("the `length` of `{name}` is not a count: write a whole number"));
        }
        let mut constraints = Map::new();
        for (rule, values, meant_for, uses) in [
            ("range", &rules.range, "numbers", &[(numeric, ["minimum", "maximum"])][..]),
            ("length", &rules.length, "text, lists and maps", &lengths),
            ("pattern", &pattern, "text", &[(has("string"), ["pattern", ""])]),
        ] {
            if values.iter().any(Option::is_some) && !uses.iter().any(|(applies, _)| *applies) {
                self.mistakes
                    .push(format!("`{rule}` is for {meant_for}, so it would not check `{name}`: remove it"));
            }
            if let [Some(min), Some(max)] = values
                && min.as_f64() > max.as_f64()
            {
                self.mistakes
                    .push(format!("the `{rule}` of `{name}` admits nothing: its `min` is above its `max`"));
            }
            for (_, keys) in uses.iter().filter(|(applies, _)| *applies) {
                constraints.extend(
                    keys.iter()
                        .zip(values)
                        .filter_map(|(key, value)| Some(((*key).to_owned(), value.clone()?))),
                );
            }
        }
        constraints
    }

    fn flatten(&mut self, index: usize, param: &Param, codec: Codec) {
        let schema = (codec.schema)(&mut self.generator).into();
        let mut forms = expand(&schema, self.generator.definitions()).alternatives;
        forms.retain(|form| !is_null(form));
        if !forms.iter().all(|form| text(form, "type") == Some("object")) {
            self.mistakes.push(format!(
                "`{}` has no fields to flatten: remove `flatten`, or use a struct",
                param.name
            ));
            return;
        }
        for form in &mut forms {
            for (key, _) in entries(form, "properties") {
                self.claim(key, Owner::Param(index));
            }
            // It is closed to the fields of its own type, not to the tool's other arguments.
            form.retain(|key, value| key != "additionalProperties" || *value != false);
            let is_map = form.contains_key("additionalProperties") || form.contains_key("patternProperties");
            if is_map && self.catch_all.replace(index).is_some_and(|other| other != index) {
                self.mistakes.push(format!("`{}` is a second flattened map, and only one can take the other keys: remove its `flatten`", param.name));
            }
            if param.sensitive {
                mark_sensitive(form);
            }
        }
        self.flattened.push(json!({ "anyOf": forms }));
    }
}

fn mark_sensitive(form: &mut Map) {
    let mark = |schema: &mut Value| *schema = json!({ "allOf": [schema.take()], "writeOnly": true });
    for (key, value) in form {
        match (key.as_str(), value) {
            ("properties" | "patternProperties", Value::Object(all)) => all.values_mut().for_each(mark),
            ("additionalProperties", value) => mark(value),
            _ => {}
        }
    }
}
