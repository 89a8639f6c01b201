//! What is particular to a resource: its URI, and how a URI becomes the arguments of its method.

use schemars::SchemaGenerator;
use serde_json::Value;

use super::presets::Presets;
use super::uri::{self, MAX_URI, Matched, NormalUri, UriMatcher};
use crate::api::generated::output::OutputType;
use crate::api::generated::role::{UriPart, UriTemplate};
use crate::api::generated::tool::Tool;
use crate::schema::expand::{expand, is_null};
use crate::schema::input::Input;
use crate::schema::{Map, text};
use crate::text::{cut, listed};

pub(crate) const JSON: &str = "application/json";
pub(crate) const PLAIN_TEXT: &str = "text/plain";

/// The type by which an MCP Apps host knows a view.
pub(crate) const VIEW: &str = "text/html;profile=mcp-app";

pub(crate) struct ServedResource {
    pub uri: UriTemplate,
    /// The type of what it returns. `None` for `Content`, which has its own, unless the code names one.
    pub mime_type: Option<&'static str>,
    /// `None` if the URI is fixed, which the table finds without one.
    matcher: Option<UriMatcher>,
}

/// The arguments that a URI gives a method, or what is wrong with its query.
pub(crate) type UriArguments = Result<Map, String>;

impl ServedResource {
    /// Fails with every mistake that the macro could not see, each with its fix.
    pub(super) fn new(
        tool: &Tool,
        uri: UriTemplate,
        declared_type: Option<&'static str>,
        input: &Input,
        presets: &Presets,
    ) -> Result<Self, Vec<String>> {
        let mut mistakes = mistakes_in_variables(uri, input, presets);
        let mime_type = mime_type(tool, uri, declared_type).map_err(|mistake| mistakes.push(mistake));
        let matcher = (!uri.is_fixed()).then(|| UriMatcher::new(uri)).transpose();
        let matcher = matcher.map_err(|error| mistakes.push(format!("shorten its URI: {error}")));
        match (mime_type, matcher) {
            (Ok(mime_type), Ok(matcher)) if mistakes.is_empty() => Ok(Self { uri, mime_type, matcher }),
            _ => Err(mistakes),
        }
    }

    /// Whether it is a page for an MCP Apps host to draw, which no model reads.
    pub(crate) fn is_view(&self) -> bool {
        is_view(self.uri)
    }

    /// Whether this text is its URI or its template, in any spelling.
    pub(super) fn is_written_as(&self, text: &str) -> bool {
        text.len() <= MAX_URI && NormalUri::new(text) == NormalUri::new(self.uri.written)
    }

    /// Of two templates that match one URI, that with the greater rank is meant: the one that spells
    /// out more of it, and then the one without a `{+path}`.
    pub(super) fn rank(&self) -> (usize, bool) {
        let length = |part: &UriPart| if let UriPart::Literal(text) = part { text.len() } else { 0 };
        let spans_segments = self.uri.path.iter().any(|part| matches!(part, UriPart::Path(_)));
        (self.uri.path.iter().map(length).sum(), !spans_segments)
    }

    /// It is the same for two templates that match the same URIs. `None` if the URI is fixed.
    pub(super) fn pattern(&self) -> Option<&str> {
        self.matcher.as_ref().map(UriMatcher::pattern)
    }

    /// `None` if the URI is not one of this template's.
    pub(super) fn arguments(&self, uri: &NormalUri, input: &Input) -> Option<UriArguments> {
        let Matched { path, query } = self.matcher.as_ref()?.read(uri)?;
        let mut arguments: Map =
            path.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
        let added =
            query.into_iter().try_for_each(|(name, value)| self.add(name, value, input, &mut arguments));
        Some(added.map(|()| arguments))
    }

    /// Adds one variable of the query. A list comes as `a=1,2`, as RFC 6570 writes it, or as `a=1&a=2`.
    fn add(&self, name: &str, encoded: &str, input: &Input, arguments: &mut Map) -> Result<(), String> {
        // Any other name could set an argument that the URI does not offer, or one of the path again.
        if !self.uri.query.contains(&name) {
            let known = match self.uri.query {
                [] => "this resource takes no query".to_owned(),
                names => format!("the query can have {}", listed(names)),
            };
            return Err(format!("{}: unknown; {known}", cut(name, 80)));
        }
        let decode =
            |encoded| uri::decode(encoded).ok_or_else(|| format!("{name}: expected UTF-8, percent-encoded"));
        if !input.takes_list(name) {
            let earlier = arguments.insert(name.to_owned(), decode(encoded)?.into());
            return earlier.map_or(Ok(()), |_| Err(format!("{name}: given twice")));
        }
        if let Value::Array(items) = arguments.entry(name).or_insert_with(|| Value::Array(Vec::new())) {
            for item in encoded.split(',').filter(|item| !item.is_empty()) {
                items.push(decode(item)?.into());
            }
        }
        Ok(())
    }
}

pub(super) fn is_view(uri: UriTemplate) -> bool {
    uri.written.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("ui://"))
}

/// The macro has checked the named parameters, but cannot see the fields of a flattened one.
fn mistakes_in_variables(uri: UriTemplate, input: &Input, presets: &Presets) -> Vec<String> {
    let mut mistakes = Vec::new();
    for name in uri.variables().filter(|name| input.owner(name).is_none()) {
        mistakes.push(format!(
            "its URI has `{name}`, which is no argument: add the field, or remove the variable"
        ));
    }
    for property in input.shapes.roots().take(1).flat_map(|root| &root.properties) {
        let name = property.name.as_str();
        let is_bound = presets.of(name).is_some_and(|preset| preset.source.is_bound());
        if property.required && !is_bound && !uri.path_variables().any(|variable| variable == name) {
            mistakes.push(format!(
                "`{name}` is required: add `{{{name}}}` to the path of its URI, or make it optional"
            ));
        }
        if presets.is_sent_sensitive(input, name) && uri.variables().any(|variable| variable == name) {
            mistakes.push(format!(
                "a URI goes into headers and logs, and `{name}` is sensitive: make it only a tool"
            ));
        }
    }
    mistakes
}

fn mime_type(
    tool: &Tool,
    uri: UriTemplate,
    declared: Option<&'static str>,
) -> Result<Option<&'static str>, String> {
    let declared = declared.or(is_view(uri).then_some(VIEW));
    match (tool.returns)().output {
        OutputType::Nothing => Err("it returns nothing: return text, `Content` or data".to_owned()),
        OutputType::Content { .. } => Ok(declared),
        OutputType::Data { schema, .. } if is_text(schema) => Ok(declared.or(Some(PLAIN_TEXT))),
        // Bytes are data too, and would reach the client as a JSON list of numbers.
        OutputType::Data { .. } | OutputType::Untyped { .. } => match declared {
            Some(other) if !other.contains("json") => Err(format!(
                "it returns data, which is sent as JSON and not as `{other}`: return a `String`, or bytes in a `Content`"
            )),
            _ => Ok(declared.or(Some(JSON))),
        },
    }
}

/// Whether every value of the type is a string, or else `None`.
fn is_text(schema: fn(&mut SchemaGenerator) -> schemars::Schema) -> bool {
    let mut generator = SchemaGenerator::default();
    let schema: Value = schema(&mut generator).into();
    let forms = expand(&schema, generator.definitions()).alternatives;
    forms.iter().all(|form| is_null(form) || text(form, "type") == Some("string"))
}
