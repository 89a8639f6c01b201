//! Builds a tool's input schema from its parameters.

use std::borrow::Cow;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::added::{AddedArgument, ArgumentRole, injected};
use super::compile::compile;
use super::expand::{expand, is_null, merge};
use super::marks::{NullMeaning, ORDER, property_order};
use super::shape::{Kind, Shape, Shapes};
use super::{Document, Map, constraints, learn, object, probe, text};
use crate::api::generated::codec::Codec;
use crate::api::generated::param::{Param, ParamSource};
use crate::api::generated::role::Role;
use crate::api::generated::tool::{Tool, doc_text};
use crate::cursor::Cursors;
use crate::text::listed;

/// What a tool takes, in the form that a call's arguments are checked against and bound with.
pub(crate) struct Input {
    pub shapes: Shapes,
    /// Who takes each top-level key.
    pub owners: HashMap<String, Owner>,
    /// The flattened parameter that is a map, and so takes every other key.
    pub catch_all: Option<usize>,
    pub params: Cow<'static, [Param]>,
    /// Whether the runtime has added `poll_id`.
    pub takes_poll_id: bool,
    /// Whether a person types the arguments, as for a prompt or a form.
    pub is_filled_in_by_hand: bool,
    /// Present if it has a `CursorRequest`. Only whoever knows the method's selector can fill this in.
    pub cursors: Option<Cursors>,
}

/// Who takes a top-level key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    /// The index of a parameter.
    Param(usize),
    Runtime(ArgumentRole),
}

impl Input {
    /// Also gives the schema, with its marks. Fails with every mistake in the tool's parameters,
    /// each with its fix. `is_sensitive` knows the arguments that are so for a reason outside this method.
    ///
    /// `params` are the tool's own, unless it is a web handler.
    pub(crate) fn new(
        tool: &Tool,
        params: Cow<'static, [Param]>,
        extra: Vec<AddedArgument>,
        is_sensitive: impl Fn(&str) -> bool,
    ) -> Result<(Self, Document), Vec<String>> {
        let codecs: Vec<Codec> = params.iter().filter_map(Param::codec).collect();
        let (schemas, definitions) = learn::marked_schemas(&codecs);
        let mut builder = Builder { definitions, ..Builder::default() };
        let sent = params.iter().enumerate().filter(|(_, param)| param.codec().is_some());
        for ((index, param), schema) in sent.zip(schemas) {
            match param.source {
                ParamSource::Argument(codec) => builder.argument(index, param, codec, object(schema)),
                ParamSource::Flatten(_) => builder.flatten(index, param, &schema),
                ParamSource::Inject(..) => {}
            }
        }
        let takes_poll_id = extra.iter().any(|added| added.role == ArgumentRole::PollId);
        for added in injected(tool).into_iter().chain(extra) {
            builder.add(added.name, Owner::Runtime(added.role), added.schema, added.required);
        }

        let Builder { definitions, properties, order, required, flattened, owners, catch_all, mut mistakes } =
            builder;
        let mut root = object(json!({ "type": "object", "properties": properties, ORDER: order }));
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
        let mut document = Document { root, definitions };
        for name in owners.keys().filter(|name| is_sensitive(name)) {
            document.annotate_argument(name, "writeOnly", Some(&true.into()));
        }
        match compile(&document) {
            Ok(mut shapes) if mistakes.is_empty() => {
                probe::learn_facts(&mut shapes, &params, |key| match owners.get(key) {
                    Some(Owner::Param(index)) => Some(*index),
                    Some(Owner::Runtime(_)) => None,
                    None => catch_all,
                });
                let input = Self {
                    shapes,
                    owners,
                    catch_all,
                    params,
                    takes_poll_id,
                    is_filled_in_by_hand: !matches!(tool.role, Role::Tool),
                    cursors: None,
                };
                return Ok((input, document));
            }
            Ok(_) => {}
            Err(reason) => mistakes.push(format!("a constraint on its arguments is not valid: {reason}")),
        }
        Err(mistakes)
    }

    pub(crate) fn owner(&self, key: &str) -> Option<Owner> {
        self.owners.get(key).copied().or(self.catch_all.map(Owner::Param))
    }

    /// The first parameter whose value comes from the client.
    pub(crate) fn first_sent(&self) -> Option<&Param> {
        self.params.iter().find(|param| param.codec().is_some() && param.binding.is_none())
    }

    /// The shapes of the top-level argument with this name: one for each alternative of the arguments that has it.
    pub(crate) fn shapes_of(&self, name: &str) -> impl Iterator<Item = &Shape> {
        let roots = self.shapes.roots();
        roots.filter_map(move |root| Some(&self.shapes[root.properties[root.position(name)?].shape]))
    }

    pub(crate) fn takes_list(&self, name: &str) -> bool {
        self.shapes_of(name)
            .flat_map(|shape| &shape.alternatives)
            .any(|alternative| matches!(alternative.kind, Kind::List(_)))
    }

    #[cfg_attr(not(feature = "rest"), allow(dead_code, reason = "only a URL has numbers as text"))]
    pub(crate) fn takes_only_integer(&self, name: &str) -> bool {
        let mut alternatives = self.shapes_of(name).flat_map(|shape| &shape.alternatives).peekable();
        alternatives.peek().is_some()
            && alternatives.all(|alternative| matches!(alternative.kind, Kind::Integer { .. } | Kind::Null))
    }

    /// The parameter that this top-level key is the whole argument of. A flattened one is not.
    pub(crate) fn named_param(&self, key: &str) -> Option<&Param> {
        match self.owner(key)? {
            Owner::Param(index) => {
                self.params.get(index).filter(|param| matches!(param.source, ParamSource::Argument(_)))
            }
            Owner::Runtime(_) => None,
        }
    }
}

/// Gathers the parameters into the root of the schema.
#[derive(Default)]
struct Builder {
    definitions: Map,
    properties: Map,
    /// The top-level keys, in the order of the signature.
    order: Vec<String>,
    required: Vec<Value>,
    /// The schema of each flattened parameter.
    flattened: Vec<Value>,
    owners: HashMap<String, Owner>,
    catch_all: Option<usize>,
    mistakes: Vec<String>,
}

impl Builder {
    fn claim(&mut self, key: &str, owner: Owner) {
        self.order.push(key.to_owned());
        if self.owners.insert(key.to_owned(), owner).is_some_and(|earlier| earlier != owner) {
            let by = match owner {
                Owner::Runtime(ArgumentRole::PollId) => ", and `poll_after` adds one of them",
                Owner::Runtime(_) => ", and the runtime adds one of them",
                Owner::Param(_) => "",
            };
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

    fn argument(&mut self, index: usize, param: &Param, codec: Codec, schema: Map) {
        let rules = param.stated_rules();
        let keywords =
            constraints::keywords(param.name, &schema, &self.definitions, &rules, &mut self.mistakes);
        let mut schema = merge(schema.clone(), &keywords).unwrap_or(schema);
        let notes = [
            ("description", doc_text(param.docs).map(Value::from)),
            ("default", rules.default.filter(|_| !param.sensitive)),
            ("examples", (!rules.examples.is_empty()).then(|| rules.examples.into())),
            ("writeOnly", param.sensitive.then_some(true.into())),
        ];
        schema.extend(notes.into_iter().filter_map(|(key, note)| Some((key.to_owned(), note?))));
        let required = param.default.is_none() && (codec.missing)().is_none();
        if (codec.explicit_null)().is_some() {
            NullMeaning::Listed.mark(&mut schema);
        } else if !required {
            NullMeaning::Absent.mark(&mut schema);
        }
        self.add(param.name, Owner::Param(index), schema.into(), required);
    }

    fn flatten(&mut self, index: usize, param: &Param, schema: &Value) {
        let mut alternatives = expand(schema, &self.definitions).alternatives;
        alternatives.retain(|alternative| !is_null(alternative));
        if !alternatives.iter().all(|alternative| text(alternative, "type") == Some("object")) {
            self.mistakes.push(format!(
                "`{}` has no fields to flatten: remove `flatten`, or use a struct",
                param.name
            ));
            return;
        }
        for alternative in &mut alternatives {
            for key in property_order(alternative) {
                self.claim(key, Owner::Param(index));
            }
            // `deny_unknown_fields` on the type must not shut out the tool's other arguments.
            alternative.retain(|key, value| key != "additionalProperties" || *value != false);
            let is_map = alternative.contains_key("additionalProperties")
                || alternative.contains_key("patternProperties");
            if is_map && self.catch_all.replace(index).is_some_and(|other| other != index) {
                self.mistakes.push(format!("`{}` is a second flattened map, and only one can take the other keys: remove its `flatten`", param.name));
            }
            if param.sensitive {
                mark_sensitive(alternative);
            }
            if let Some(Value::Object(fields)) = alternative.get_mut("properties") {
                let named =
                    fields.iter_mut().filter(|(name, _)| param.sensitive_fields.contains(&name.as_str()));
                named.for_each(|(_, field)| hide(field));
            }
        }
        let fields: Vec<&str> = alternatives.iter().flat_map(property_order).collect();
        for unknown in param.sensitive_fields.iter().filter(|name| !fields.contains(name)) {
            let name = param.name;
            let known = listed(fields.iter().map(|field| format!("`{field}`")));
            self.mistakes
                .push(format!("`{name}` has no field `{unknown}` to make sensitive: name one of {known}"));
        }
        self.flattened.push(json!({ "anyOf": alternatives }));
    }
}

fn hide(schema: &mut Value) {
    *schema = json!({ "allOf": [schema.take()], "writeOnly": true });
}

fn mark_sensitive(alternative: &mut Map) {
    for (key, value) in alternative {
        match (key.as_str(), value) {
            ("properties" | "patternProperties", Value::Object(all)) => all.values_mut().for_each(hide),
            ("additionalProperties", value) => hide(value),
            _ => {}
        }
    }
}
