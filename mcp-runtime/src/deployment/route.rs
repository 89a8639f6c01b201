//! The REST route of one tool: where it is, and what it answers.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::operation::Operation;
use crate::api::generated::output::OutputType;
use crate::api::generated::variants;
use crate::config::problem::nearest;
use crate::schema::input::Owner;
use crate::schema::output::Layout;
use crate::schema::shape::Shapes;

pub(crate) struct Route {
    pub tool: Arc<Operation>,
    /// The HTTP method.
    pub verb: &'static str,
    pub segments: Vec<Segment>,
    pub payload: Payload,
}

pub(crate) enum Segment {
    Literal(String),
    /// Holds the name under which the deployment lists the argument.
    Variable(String),
}

/// What a call that succeeds is answered with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Payload {
    Nothing,
    /// The tool's structured result.
    Json,
    /// What that result has under `result`, which only MCP needs around it.
    UnwrappedJson,
    /// The bytes of its one `Content`.
    File,
    /// A JSON list that describes each `Content`.
    Files,
}

impl Route {
    /// The route that the code names, or else `POST /{name}`. Fails with the mistake and its fix.
    pub(super) fn of(tool: &Arc<Operation>) -> Result<Self, String> {
        let Some((verb, path)) = tool.declared.rest else { return Ok(Self::by_name(tool, tool.name())) };
        let read = |segment: &str| match segment.strip_prefix('{').and_then(|open| open.strip_suffix('}')) {
            Some(own) => variable(tool, own),
            None => Ok(Segment::Literal(segment.to_owned())),
        };
        let segments = path.split('/').skip(1).map(read).collect::<Result<_, _>>()?;
        let route = Self { tool: tool.clone(), verb, segments, payload: payload(tool) };
        let is_sent = |name: &&String| tool.presets.of(name).is_none_or(|preset| !preset.source.is_bound());
        let mut sent = tool.input.owners.keys().filter(is_sent);
        let has_secret_entries =
            tool.input.catch_all.is_some() && tool.input.shapes[Shapes::ROOT].holds_sensitive;
        if !route.has_body() && (has_secret_entries || sent.any(|name| is_sensitive(tool, name))) {
            return Err("a URL goes into logs, and one of its arguments is sensitive: use POST".to_owned());
        }
        Ok(route)
    }

    /// The route of a tool that names none, under its name or an alias.
    pub(super) fn by_name(tool: &Arc<Operation>, name: &str) -> Self {
        Self {
            tool: tool.clone(),
            verb: "POST",
            segments: vec![Segment::Literal(name.to_owned())],
            payload: payload(tool),
        }
    }

    /// Whether the arguments that are not in the path come in a JSON body, and not in the query.
    pub(crate) fn has_body(&self) -> bool {
        !matches!(self.verb, "GET" | "DELETE")
    }

    #[cfg_attr(not(feature = "rest"), allow(dead_code, reason = "only REST reads a path"))]
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().filter_map(|segment| match segment {
            Segment::Literal(_) => None,
            Segment::Variable(name) => Some(name.as_str()),
        })
    }

    /// Such as `/clients/{client_id}`.
    pub(crate) fn path(&self) -> String {
        self.path_with(|name| format!("/{{{name}}}"))
    }

    /// The path without the names of its variables, which is the same for two that match the same requests.
    pub(crate) fn pattern(&self) -> String {
        self.path_with(|_| "/{}".to_owned())
    }

    fn path_with(&self, variable: impl Fn(&str) -> String) -> String {
        let write = |segment: &Segment| match segment {
            Segment::Literal(text) => format!("/{text}"),
            Segment::Variable(name) => variable(name),
        };
        self.segments.iter().map(write).collect()
    }

    /// Whether a path with these decoded segments is this route's.
    pub(super) fn matches(&self, sent: &[impl AsRef<str>]) -> bool {
        let fits = |(own, sent): (&Segment, &str)| match own {
            Segment::Literal(text) => text == sent,
            Segment::Variable(_) => !sent.is_empty(),
        };
        self.segments.len() == sent.len()
            && self.segments.iter().zip(sent.iter().map(AsRef::as_ref)).all(fits)
    }

    pub(crate) fn success_status(&self) -> u16 {
        if self.payload == Payload::Nothing { 204 } else { 200 }
    }

    /// The statuses of each code that the method's error type is known to have.
    pub(crate) fn error_statuses(&self) -> BTreeMap<&'static str, Vec<u16>> {
        let mut statuses: BTreeMap<_, Vec<u16>> = BTreeMap::new();
        for (code, named) in variants::codes((self.tool.declared.returns)().error_variants) {
            let of_code = statuses.entry(code).or_default();
            of_code.push(status_of_error(Some(code), named));
            of_code.sort_unstable();
            of_code.dedup();
        }
        statuses
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.path())
    }
}

/// The status of one of the application's own errors. `named` is what its attribute says.
pub(crate) fn status_of_error(code: Option<&str>, named: Option<u16>) -> u16 {
    named.unwrap_or(match code {
        Some("not_found") => 404,
        Some("conflict") => 409,
        Some("invalid_arguments") => 400,
        _ => 422,
    })
}

/// The macro has checked the named parameters, but sees neither flattened fields nor the config.
fn variable(tool: &Operation, own: &str) -> Result<Segment, String> {
    let preset = tool.presets.of(own);
    if !matches!(tool.input.owners.get(own), Some(Owner::Param(_))) {
        let mut names: Vec<&str> = tool.input.owners.keys().map(String::as_str).collect();
        names.sort_unstable();
        Err(format!("its path has `{own}`, which is no argument of the method: {}", nearest(own, names)))
    } else if preset.is_some_and(|preset| preset.source.is_bound()) {
        Err(format!(
            "its path has `{own}`, which the config binds: take it out of the path, or remove `rest_path`"
        ))
    } else if is_sensitive(tool, own) {
        Err(format!("a URL goes into logs, and `{own}` is sensitive: send it in the body"))
    } else {
        Ok(Segment::Variable(preset.map_or(own, |preset| &preset.listed).to_owned()))
    }
}

fn is_sensitive(tool: &Operation, own: &str) -> bool {
    tool.presets.is_sent_sensitive(&tool.input, own)
}

fn payload(tool: &Operation) -> Payload {
    match ((tool.declared.returns)().output, tool.output.layout) {
        (OutputType::Nothing, _) => Payload::Nothing,
        (OutputType::Content { is_list: false }, _) => Payload::File,
        (OutputType::Content { is_list: true }, _) => Payload::Files,
        (OutputType::Data { .. }, Layout::Text | Layout::Wrapped(_)) if tool.declared.outputs.is_empty() => {
            Payload::UnwrappedJson
        }
        (_, Layout::Untyped) => Payload::UnwrappedJson,
        (OutputType::Data { .. } | OutputType::Untyped { .. }, _) => Payload::Json,
    }
}
