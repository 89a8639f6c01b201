//! What a deployment does to a method's arguments: it renames them, gives them defaults, or binds them to
//! a value that the agent cannot set. `bindings.rs` gathers that from the code and the config.
//!
//! An operation's `Input` stays as the code has it. Only its listed schema is changed here, and
//! `arguments/presets.rs` turns what an agent sends by that schema into what the method takes.

use serde_json::Value;

use crate::api::caller::{Caller, CallerPart, claim};
use crate::api::generated::role::Role;
use crate::config::arguments::{ArgumentConfig, ValueSource, is_empty};
use crate::config::problem::{LineNumber, nearest};
use crate::schema::Document;
use crate::schema::added::ArgumentRole;
use crate::schema::input::{Input, Owner};
use crate::schema::shape::{Object, Tag, fold};

/// Most operations have none.
#[derive(Default)]
pub(crate) struct Presets(Vec<Preset>);

/// What holds for one argument.
pub(crate) struct Preset {
    /// Its name in the code.
    pub own: String,
    /// The name under which the agent sends it, unless it is bound.
    pub listed: String,
    pub source: ValueSource,
    pub line: LineNumber,
    description: Option<String>,
    is_sensitive: bool,
    /// The environment variables in its value or its default.
    variables: Vec<String>,
}

impl Presets {
    /// `refuse` is given each argument whose config cannot hold, with the fix.
    pub(super) fn new(
        configs: &[ArgumentConfig],
        role: Role,
        input: &Input,
        mut refuse: impl FnMut(&ArgumentConfig, String),
    ) -> Self {
        let mut presets = Vec::new();
        for config in configs.iter().filter(|config| applies(config, role, input)) {
            match mistake(config, configs, role, input) {
                Some(fix) => refuse(config, fix),
                None => presets.push(Preset::new(config, role, input)),
            }
        }
        Self(presets)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Preset> {
        self.0.iter()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The preset of the argument that the code calls `own`.
    pub(crate) fn of(&self, own: &str) -> Option<&Preset> {
        self.iter().find(|preset| preset.own == own)
    }

    /// What the code calls the argument that is listed under this name. `None` if the name is that of an
    /// argument which is bound, or which is listed under another.
    pub(crate) fn own_name<'a>(&'a self, listed: &'a str) -> Option<&'a str> {
        match self.iter().find(|preset| preset.listed == listed || preset.own == listed) {
            Some(preset) => (preset.listed == listed && !preset.source.is_bound()).then_some(&preset.own),
            None => Some(listed),
        }
    }

    /// Makes the input schema say what agents can send.
    pub(super) fn edit(&self, schema: &mut Document) {
        for Preset { own, listed, source, description, is_sensitive, .. } in self.iter() {
            match source {
                ValueSource::Fixed(_) | ValueSource::Caller(_) => schema.remove_argument(own),
                ValueSource::Default(default) => {
                    schema.make_argument_optional(own);
                    schema.annotate_argument(own, "default", Some(default).filter(|_| !is_sensitive));
                }
                ValueSource::Agent => {}
            }
            if let Some(description) = description {
                schema.annotate_argument(own, "description", Some(&description.as_str().into()));
            }
            schema.rename_argument(own, listed);
        }
    }

    /// Whether what a client sends for this argument must stay out of a URL. A secret default never gets into one.
    pub(super) fn is_sent_sensitive(&self, input: &Input, own: &str) -> bool {
        self.of(own).is_none_or(|preset| preset.variables.is_empty())
            && input.shapes_of(own).any(|shape| shape.holds_sensitive)
    }

    /// Each bound argument in words, such as `region = "eu"`.
    pub(crate) fn describe_bound(&self) -> Vec<String> {
        self.bindings().map(|(name, value)| format!("{name} = {value}")).collect()
    }

    /// The name of each bound argument, and what it is bound to, in words that hold no secret.
    pub(crate) fn bindings(&self) -> impl Iterator<Item = (String, String)> {
        let describe = |preset: &Preset| {
            let value = match &preset.source {
                ValueSource::Fixed(_) if !preset.variables.is_empty() => {
                    format!("a value from `{}`", preset.variables.join("`, `"))
                }
                ValueSource::Fixed(_) if preset.is_sensitive => "a fixed value".to_owned(),
                ValueSource::Fixed(value) => value.to_string(),
                ValueSource::Caller(part) => format!("the caller's {part}"),
                ValueSource::Agent | ValueSource::Default(_) => return None,
            };
            Some((preset.own.clone(), value))
        };
        self.iter().filter_map(describe)
    }
}

impl Preset {
    fn new(config: &ArgumentConfig, role: Role, input: &Input) -> Self {
        let own = config.argument.clone();
        // A resource's arguments come from its URI, whose variables the code has named.
        let new_name = config.name.clone().filter(|_| matches!(role, Role::Tool | Role::Prompt));
        Self {
            is_sensitive: input.shapes_of(&config.argument).any(|shape| shape.holds_sensitive),
            listed: new_name.filter(|_| !config.source.is_bound()).unwrap_or_else(|| own.clone()),
            own,
            source: config.source.clone(),
            line: config.line,
            variables: config.variables.clone(),
            description: config.description.clone(),
        }
    }

    /// The value that the server sets for this caller. `None` if the argument is not bound, or if the
    /// caller lacks what it is bound to.
    pub(crate) fn bound_value(&self, caller: &Caller) -> Option<Value> {
        let of_caller = match &self.source {
            ValueSource::Agent | ValueSource::Default(_) => return None,
            ValueSource::Fixed(value) => return Some(value.clone()),
            ValueSource::Caller(CallerPart::Subject) => caller.subject().into(),
            ValueSource::Caller(CallerPart::Tenant) => caller.tenant()?.into(),
            ValueSource::Caller(CallerPart::Claim(name)) => claim(caller.claims(), name)?.clone(),
        };
        Some(of_caller).filter(|value| !is_empty(value))
    }
}

/// Whether the config is about an argument of this kind of the method.
fn applies(config: &ArgumentConfig, role: Role, input: &Input) -> bool {
    let is_argument = input.owners.contains_key(&config.argument);
    match role {
        Role::Tool => true,
        // The runtime adds `fields` only to a tool.
        Role::Resource { .. } | Role::Prompt => is_argument || config.argument != "fields",
        Role::List => is_argument && config.source.is_bound(),
        // The first parameter takes what the person has typed, whatever it is called.
        Role::Completion { .. } => {
            let typed = input.first_sent();
            is_argument && config.source.is_bound() && typed.is_none_or(|typed| typed.name != config.argument)
        }
    }
}

/// The fix, if the config cannot hold. `all` has what is said of each of the method's arguments.
pub(super) fn mistake(
    config: &ArgumentConfig,
    all: &[ArgumentConfig],
    role: Role,
    input: &Input,
) -> Option<String> {
    let own = config.argument.as_str();
    let Some(owner) = input.owners.get(own) else {
        let mut names: Vec<&str> = input.owners.keys().map(String::as_str).collect();
        names.sort_unstable();
        return Some(format!("the method has no such argument: {}", nearest(own, names)));
    };
    let gives_value = !matches!(config.source, ValueSource::Agent);
    if let Owner::Runtime(added) = owner {
        let takes_value = matches!(added, ArgumentRole::Limit | ArgumentRole::Fields | ArgumentRole::DryRun);
        let is_refused = config.name.is_some()
            || matches!(config.source, ValueSource::Caller(_))
            || (gives_value && !takes_value);
        let keys = if takes_value { "`description`, `default` or `value`" } else { "a `description`" };
        return is_refused.then(|| format!("the runtime adds this argument: give it only {keys}"));
    }
    let is_common = |root: &Object| match (root.position(own), &root.tag) {
        (Some(index), Some(Tag::Value(tag, _))) => index != *tag,
        (position, _) => position.is_some(),
    };
    if gives_value && !input.shapes.roots().all(is_common) {
        return Some(
            "it depends on the variant of a flattened enum: give it only a `name` or a `description`"
                .to_owned(),
        );
    }
    if let Role::Resource { uri, .. } = role
        && config.source.is_bound()
        && uri.variables().any(|variable| variable == own)
    {
        return Some(format!(
            "a client writes it into `{}`, so it cannot be bound: check it in the method",
            uri.written
        ));
    }
    // Agents' keys are repaired in case and separators, so names that differ only in those would be confused.
    let new = fold(config.name.as_ref()?);
    let other_new_names =
        all.iter().filter(|other| other.argument != own).filter_map(|other| other.name.as_ref());
    let mut taken = input.owners.keys().filter(|name| *name != own).chain(other_new_names);
    (new == "dryrun" || taken.any(|name| fold(name) == new))
        .then(|| "its `name` is taken: choose another".to_owned())
}
