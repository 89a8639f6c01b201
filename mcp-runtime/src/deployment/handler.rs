//! Makes a tool's parameters of a web handler's extractors, and checks that the handler can be reached.
//!
//! The fields of what `Path`, `Query`, `Json` and `Form` hold are arguments side by side. Whether a type has
//! fields is known only from its schema, and so only here.

use std::collections::BTreeSet;

use schemars::SchemaGenerator;
use serde_json::Value;

use super::registry::Registry;
use crate::api::generated::block::BlockInfo;
use crate::api::generated::codec::Codec;
use crate::api::generated::handles::{Handles, RequestPart, variable_name};
use crate::api::generated::param::{Param, ParamSource};
use crate::api::generated::tool::Tool;
use crate::config::access::Auth;
use crate::config::deployment::DeploymentConfig;
use crate::schema::expand::{expand, is_null};
use crate::schema::input::Input;
use crate::schema::shape::{Kind, Shape};
use crate::schema::{entries, text};

/// What an operation that is a web handler has besides.
pub(crate) struct Handler {
    pub handles: &'static Handles,
    /// For each of the operation's parameters, where in the request it goes.
    pub parts: Vec<RequestPart>,
    pub variables: Vec<PathVariable>,
    /// What the path has after its last variable.
    pub path_end: &'static str,
    /// Whether the client's `Authorization` is the service's own credential.
    pub passes_authorization: bool,
    /// Whether only `returns` says what it sends, or another program sends it. Each result is then checked.
    pub has_unproven_schema: bool,
}

/// A variable of a handler's path.
pub(crate) struct PathVariable {
    /// What the path has between the variable before and this one.
    pub before: &'static str,
    pub name: &'static str,
    /// The values that could lead to another route. A router in this process is asked too, as it has routes that
    /// no tool handles.
    pub reserved: BTreeSet<&'static str>,
}

impl Handler {
    /// Also gives the parameters. Fails with each mistake and its fix.
    pub(super) fn new(
        handles: &'static Handles,
        registry: &Registry,
        config: &DeploymentConfig,
    ) -> Result<(Self, Vec<Param>), Vec<String>> {
        let mut arguments =
            ParamsBuilder { variables: handles.variables().collect(), ..ParamsBuilder::default() };
        for (part, param) in (handles.extractors)() {
            arguments.add_extractor(part, param);
        }
        arguments.add_other_variables();
        let ParamsBuilder { mut params, mut mistakes, .. } = arguments;

        let passes_authorization = !matches!(config.access.auth, Auth::Bearer { .. });
        if registry.service.is_none() && !registry.has_mistakes() {
            mistakes.push(
                "it is reached through its route, and the application has no service: add `App::service(router)`, \
                 or `App::service_at(url)`"
                    .to_owned(),
            );
        } else if !passes_authorization && registry.on_request.is_none() {
            mistakes.push(format!(
                "deployment `{}` checks keys or tokens, and never passes one on, so the service would not know the \
                 caller: add its own credential with `App::on_request`",
                config.name
            ));
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        // Agents read the arguments in the order of the request.
        params.sort_by_key(|(part, _)| match part {
            RequestPart::Variable(position) => (0, *position),
            RequestPart::Path => (1, 0),
            RequestPart::Query => (2, 0),
            RequestPart::Json | RequestPart::Form | RequestPart::Text => (3, 0),
        });
        let (parts, params) = params.into_iter().unzip();
        // The braces split the path into literal text and names, in turn.
        let mut literals = handles.path.split(['{', '}']).step_by(2);
        let mut literal = || literals.next().unwrap_or_default();
        let variables = handles.variables().zip(reserved(handles, registry));
        let variables =
            variables.map(|(name, reserved)| PathVariable { before: literal(), name, reserved }).collect();
        let path_end = literal();
        let has_unproven_schema = handles.has_returns || registry.has_remote_service();
        Ok((Self { handles, parts, variables, path_end, passes_authorization, has_unproven_schema }, params))
    }

    /// The variable through which an agent could reach a route that nobody here knows of, if there is one.
    pub(super) fn unguarded_variable(&self, input: &Input, registry: &Registry) -> Option<&'static str> {
        if self.handles.reserved.is_some() || !registry.has_remote_service() {
            return None;
        }
        self.handles.variables().find(|variable| input.shapes_of(variable).any(could_be_a_word))
    }
}

/// Whether a value could be a segment such as `feed`, which a number, a date or a UUID cannot.
fn could_be_a_word(shape: &Shape) -> bool {
    shape.alternatives.iter().any(|alternative| match &alternative.kind {
        Kind::Text(text) => !matches!(text.format.as_deref(), Some("uuid" | "date" | "date-time")),
        kind => matches!(kind, Kind::Any),
    })
}

/// For each variable: what the attribute reserves, and what any other `handles` of the application has there.
fn reserved(handles: &Handles, registry: &Registry) -> Vec<BTreeSet<&'static str>> {
    let is_literal = |segment: &&str| variable_name(segment).is_none();
    let could_meet = |(own, other): (&str, &str)| own == other || !is_literal(&own) || !is_literal(&other);
    let siblings = registry.included().flat_map(BlockInfo::marked).filter_map(Tool::handles);
    let siblings: Vec<_> = siblings.filter(|_| registry.has_remote_service()).collect();
    let at = |position: usize| {
        let beside = siblings
            .iter()
            .filter(|other| handles.segments().zip(other.segments()).take(position).all(could_meet));
        let literals = beside.filter_map(|other| other.segments().nth(position)).filter(is_literal);
        literals.chain(handles.reserved.unwrap_or_default().iter().copied()).collect()
    };
    handles
        .segments()
        .enumerate()
        .filter(|(_, segment)| !is_literal(segment))
        .map(|(position, _)| at(position))
        .collect()
}

#[derive(Default)]
struct ParamsBuilder {
    variables: Vec<&'static str>,
    params: Vec<(RequestPart, Param)>,
    /// Each argument so far, with the part of the request that has it.
    names: Vec<(String, &'static str)>,
    mistakes: Vec<String>,
}

impl ParamsBuilder {
    fn add_extractor(&mut self, part: RequestPart, param: Param) {
        let Some(mut codec) = param.codec() else { return };
        if matches!(part, RequestPart::Path | RequestPart::Query | RequestPart::Form) {
            // Such a type is written for text, and can refuse the JSON of a value that it would take in a URL.
            codec.decode = Codec::forwarding(codec.schema).decode;
        }
        match (part, fields_of(codec)) {
            (RequestPart::Variable(position), None) => self.add_variable(position, param),
            (RequestPart::Path, None) if self.variables.len() == 1 => self.add_variable(0, param),
            (RequestPart::Path | RequestPart::Variable(_), None | Some(_)) if self.variables.is_empty() => {
                self.mistakes.push("it reads the path, and its route has no variable: correct `handles`".to_owned());
            }
            (RequestPart::Path, None) | (RequestPart::Variable(_), Some(_)) => self.mistakes.push(format!(
                "`{}` does not fit the variables of its route: read them as a tuple with a part for each, or as a \
                 struct with their names",
                param.name
            )),
            // A map takes the variables as they are, and so as text.
            (RequestPart::Path, Some(fields)) if fields.is_empty() => {}
            (RequestPart::Json | RequestPart::Text, None) => self.add(part, param, [param.name.to_owned()]),
            (RequestPart::Query | RequestPart::Form, None) => self.mistakes.push(format!(
                "`{}` has no fields to be arguments: name a struct that has them, with `#[mcp(query = ...)]` or \
                 `#[mcp(body = ...)]`",
                param.name
            )),
            (_, Some(fields)) => {
                let is_stray = |field: &&String| part == RequestPart::Path && !self.variables.contains(&field.as_str());
                if let Some(field) = fields.iter().find(is_stray) {
                    self.mistakes.push(format!(
                        "it reads `{field}` from the path, and its route has no such variable: correct `handles`, or \
                         say what this route has with `#[mcp(path = ...)]`"
                    ));
                }
                self.add(part, Param { source: ParamSource::Flatten(codec), ..param }, fields);
            }
        }
    }

    fn add_variable(&mut self, position: usize, param: Param) {
        if let Some(&name) = self.variables.get(position) {
            self.add(RequestPart::Variable(position), Param { name, ..param }, [name.to_owned()]);
        }
    }

    /// A variable that no extractor names is text.
    fn add_other_variables(&mut self) {
        let codec = Codec::forwarding_checked::<String>(SchemaGenerator::subschema_for::<String>);
        for (position, variable) in self.variables.clone().into_iter().enumerate() {
            if !self.names.iter().any(|(name, location)| name == variable && *location == "path") {
                self.add_variable(position, Param::with_codec(variable, &[], codec));
            }
        }
    }

    fn add(&mut self, part: RequestPart, param: Param, names: impl IntoIterator<Item = String>) {
        let location = match part {
            RequestPart::Variable(_) | RequestPart::Path => "path",
            RequestPart::Query => "query",
            RequestPart::Json | RequestPart::Form | RequestPart::Text => "body",
        };
        for name in names {
            if let Some((_, earlier)) = self.names.iter().find(|(earlier, _)| *earlier == name) {
                let fix = if (location == "path") == (*earlier == "path") {
                    "rename one of the fields"
                } else {
                    "give the variable another name in `handles`, which need not be the router's"
                };
                self.mistakes
                    .push(format!("its {earlier} and its {location} both have an argument `{name}`: {fix}"));
            }
            self.names.push((name, location));
        }
        self.params.push((part, param));
    }
}

/// The names of the type's fields, of which a map has none. `None` unless each of its values is an object.
fn fields_of(codec: Codec) -> Option<BTreeSet<String>> {
    let mut generator = SchemaGenerator::default();
    let schema: Value = (codec.schema)(&mut generator).into();
    let mut alternatives = expand(&schema, generator.definitions()).alternatives;
    alternatives.retain(|alternative| !is_null(alternative));
    let is_object = !alternatives.is_empty()
        && alternatives.iter().all(|alternative| text(alternative, "type") == Some("object"));
    is_object.then(|| {
        alternatives
            .iter()
            .flat_map(|alternative| entries(alternative, "properties"))
            .map(|(name, _)| name.clone())
            .collect()
    })
}
