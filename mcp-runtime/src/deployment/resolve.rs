//! Makes an [`Operation`] of a selected method, by joining what its attributes and the config say.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use heck::ToSnakeCase;

use super::bindings::Sources;
use super::handler::Handler;
use super::listing::Listing;
use super::operation::{Effect, Operation, OperationKind, Policy};
use super::presets::Presets;
use super::question::ConfirmTemplate;
use super::registry::Registry;
use super::resource::ServedResource;
use super::select::Selected;
use crate::api::context::OperationId;
use crate::api::generated::block::BlockInfo;
use crate::api::generated::handles::variable_name;
use crate::api::generated::output::Paging;
use crate::api::generated::param::Param;
use crate::api::generated::role::Role;
use crate::api::generated::tool::{Method, Tool, doc_text};
use crate::config::arguments::ArgumentConfig;
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::{LineNumber, Problems};
use crate::config::selection::{NAME_RULE, Override, is_name};
use crate::config::writes::Idempotency;
use crate::schema::added::{cursors, idempotency_key, poll_id};
use crate::schema::fields::allow_picking;
use crate::schema::hidden::HiddenNames;
use crate::schema::input::Input;
use crate::schema::output::{Layout, OutputPlan};
use crate::schema::shape::fold;
use crate::schema::{Document, Schemas};

/// For a `long_running` tool that names no timeout.
const LONG_TIMEOUT: Duration = Duration::from_hours(1);

/// `None` if the method cannot be served. Each reason is added to `problems`.
pub(super) fn resolve(
    selected: Selected,
    registry: &Registry,
    config: &DeploymentConfig,
    problems: &mut Problems,
) -> Option<Operation> {
    let Selected { block, object, tool } = selected;
    let given = config.selection.override_of(block.name, tool.method);
    let selector = format!("{}.{}", block.name, tool.method);
    let mut resolver = Resolver { selector, block, tool, registry, config, given, problems };

    // A block's own prefix takes the place of the API's name.
    let qualifier =
        (config.selection.qualified && block.prefix.is_none()).then(|| block.name.to_snake_case());
    let (name, line) = resolver.name(block.prefix.or(qualifier.as_deref()));
    let description = given.and_then(|given| given.description.clone()).or_else(|| doc_text(tool.docs));
    let title = given.and_then(|given| given.title.clone()).or(tool.title.map(str::to_owned));
    let mut operation_of = |declared: &'static Tool, helped: Option<&Input>| {
        let Described { kind, handler, input, presets, output, listing, listing_without_view, schemas } =
            resolver.describe(declared, helped, &name, title.as_deref(), description.as_deref())?;
        let name = name.clone();
        let selector = resolver.selector.clone();
        Some(Operation {
            id: Arc::new(OperationId { name, selector, read_only: declared.is_read(), kind: kind.of_call() }),
            api: block.name,
            method: tool.method,
            api_docs: block.docs,
            open_world: resolver.open_world(),
            aliases: resolver.aliases(declared, qualifier.as_deref()),
            title: title.clone(),
            meta: given.and_then(|given| given.meta.clone()),
            description: description.clone(),
            line,
            policy: resolver.policy(declared, &kind, &input, &schemas),
            kind,
            input,
            presets,
            output,
            object,
            handler: handler.map(Box::new),
            declared,
            listing: listing.into(),
            listing_without_view: listing_without_view.map(Into::into),
            schemas: schemas.into(),
            guarded_keys: Vec::new(),
            result_validator: OnceLock::new(),
            helpers: Vec::new(),
        })
    };
    let operation = operation_of(tool, None);
    let helped = operation.as_ref().map(|operation| &operation.input);
    let helpers =
        tool.helpers.iter().filter_map(|helper| operation_of(helper, helped).map(Arc::new)).collect();
    Some(Operation { helpers, ..operation? })
}

/// The parts of an [`Operation`] that come from its method's types.
struct Described {
    kind: OperationKind,
    handler: Option<Handler>,
    input: Input,
    presets: Presets,
    output: OutputPlan,
    listing: String,
    listing_without_view: Option<String>,
    schemas: String,
}

fn prefixed(prefix: Option<&str>, name: &str) -> String {
    prefix.map_or_else(|| name.to_owned(), |prefix| format!("{prefix}_{name}"))
}

struct Resolver<'a> {
    selector: String,
    block: BlockInfo,
    /// The marked method. Its helpers are held to its policy.
    tool: &'static Tool,
    registry: &'a Registry,
    config: &'a DeploymentConfig,
    /// The method's own table in the config.
    given: Option<&'a Override>,
    problems: &'a mut Problems,
}

impl<'a> Resolver<'a> {
    /// The name, and the line of the config that decides it.
    fn name(&mut self, prefix: Option<&str>) -> (String, LineNumber) {
        let (name, line) = match self.given.and_then(|given| given.name.as_ref()) {
            Some(name) => (name.value.clone(), name.line),
            None => (prefixed(prefix, self.tool.name), self.config.line),
        };
        if !is_name(&name) {
            let fix = format!("give `tools.\"{}\"` a `name` of {NAME_RULE}", self.selector);
            self.problems.add(line, format_args!("clients refuse the name `{name}`"), fix);
        }
        (name, line)
    }

    fn aliases(&self, tool: &Tool, qualifier: Option<&str>) -> Vec<String> {
        // An alias in the code is an earlier name of the method, which the config qualified too.
        let of_code = tool.aliases.iter().map(|alias| prefixed(qualifier, alias));
        let is_called_by_name = matches!(tool.role, Role::Tool | Role::Prompt);
        let of_config = self.given.filter(|_| is_called_by_name).into_iter().flat_map(|given| &given.aliases);
        of_code.chain(of_config.cloned()).collect()
    }

    /// Builds the schemas, with the arguments that the runtime adds, and the listing. `tool` describes
    /// the marked method, or one of its helpers. For a helper, `helped` is what the marked method takes.
    fn describe(
        &mut self,
        tool: &Tool,
        helped: Option<&Input>,
        name: &str,
        title: Option<&str>,
        description: Option<&str>,
    ) -> Option<Described> {
        let writes = &self.config.writes;
        let (handler, params) = self.params(tool)?;
        let sources = self.sources(tool);
        // A method and its helpers get the same values, so what is sensitive in one is so in all.
        let declared = std::iter::once(self.tool).chain(self.tool.helpers).flat_map(|tool| tool.params);
        let question = self.given.and_then(|given| given.confirm.as_ref()).map(|question| &*question.value);
        // A value that the question puts before a person is no secret, wherever it comes from.
        let is_in_question = |name: &str| {
            question.or(self.tool.confirm).is_some_and(|text| text.contains(&format!("{{{name}}}")))
        };
        let is_sensitive = |name: &str| {
            (sources.has_variable(name) && !is_in_question(name))
                || declared.clone().any(|param| param.makes_sensitive(name))
                || helped.is_some_and(|input| input.shapes_of(name).any(|shape| shape.holds_sensitive))
        };
        let hidden = self.hidden();
        let mut refuse = |mistake: String| self.refuse(mistake);
        // The input is built even if the output fails, so that one run reports the mistakes of both.
        let mut output = OutputPlan::new(tool).map_err(&mut refuse);
        if let Ok((output, schema)) = &mut output {
            if let Some(schema) = schema.as_mut().filter(|_| !hidden.is_empty()) {
                schema.hide(&hidden, output.layout.has_frame());
            }
            output.hidden = hidden;
        }
        let mut added = Vec::new();
        if let (true, Ok((output, schema))) = (tool.fields, &mut output) {
            let page = schema.as_mut().filter(|_| matches!(output.layout, Layout::Page(_)));
            added.extend(allow_picking(page).map_err(&mut refuse));
        }
        let has_key = !tool.is_read() && writes.idempotency != Idempotency::Off;
        if has_key {
            added.push(idempotency_key(tool, writes.idempotency == Idempotency::Required));
        }
        if tool.long_running && writes.poll_after.is_some() {
            added.push(poll_id());
        }
        let input = Input::new(tool, params, added, is_sensitive)
            .map_err(|mistakes| mistakes.into_iter().for_each(&mut refuse));
        let (mut input, mut input_schema) = input.ok()?;
        let (output, output_schema) = output.ok()?;
        input.cursors = cursors(tool, &self.selector, !output.hidden.is_empty());
        if output.layout == Layout::Page(Paging::Cursor) && input.cursors.is_none() {
            self.refuse("it returns a `CursorPage`, and nothing takes the cursor: inject a `CursorRequest`");
        } else if output_schema.is_none() && output.layout != Layout::Nothing && input.cursors.is_some() {
            self.refuse(
                "it takes a cursor, which only a `CursorPage` that is the whole result gives: return that",
            );
        }
        let presets = self.presets(&sources, tool, &input);
        presets.edit(&mut input_schema);

        let mut schemas = Schemas { input: input_schema, output: output_schema };
        let full_schemas = self.config.full_schemas;
        let meta = self.given.and_then(|given| given.meta.as_ref());
        let open_world = self.open_world();
        let is_confirmed = question.or(tool.confirm).is_some();
        let refuse = |mistake: String| self.refuse(mistake);
        let listing = Listing {
            tool,
            name,
            title,
            meta,
            description,
            open_world,
            is_confirmed,
            has_key,
            schemas: &schemas,
            full_schemas,
        };
        let listing_without_view = tool.view.map(|_| listing.of_tool(None, drop));
        let (kind, listing) = match tool.role {
            Role::Tool => (OperationKind::Tool, listing.of_tool(tool.view, refuse)),
            Role::Resource { uri, mime_type } => {
                let resource = ServedResource::new(tool, uri, mime_type, &input, &presets);
                let resource = resource.map_err(|mistakes| mistakes.into_iter().for_each(refuse)).ok()?;
                let listing = listing.of_resource(&resource);
                (OperationKind::Resource(Box::new(resource)), listing)
            }
            Role::Prompt => (OperationKind::Prompt, listing.of_prompt()),
            Role::List => (OperationKind::ResourceList, String::new()),
            Role::Completion { argument } => (OperationKind::Completion { argument }, String::new()),
        };
        std::iter::once(&mut schemas.input).chain(&mut schemas.output).for_each(Document::remove_marks);
        let schemas = serde_json::to_string(&schemas).unwrap_or_default();
        Some(Described { kind, handler, input, presets, output, listing, listing_without_view, schemas })
    }

    fn open_world(&self) -> Option<bool> {
        self.tool.open_world.or(self.block.open_world)
    }

    /// What one kind of a method hides, its others do too, or they would be a way round it.
    fn hidden(&self) -> HiddenNames {
        let kinds = self.block.marked().filter(|kind| kind.method == self.tool.method);
        let of_config =
            self.config.selection.hide.iter().chain(self.given.into_iter().flat_map(|given| &given.hide));
        HiddenNames::new(
            of_config.map(|name| &*name.value).chain(kinds.flat_map(|kind| kind.hide.iter().copied())),
        )
    }

    /// The method's own parameters, or those that a web handler's extractors make.
    fn params(&mut self, tool: &Tool) -> Option<(Option<Handler>, Cow<'static, [Param]>)> {
        let Some(handles) = tool.handles() else {
            self.registry
                .providers
                .mistakes(tool.params)
                .into_iter()
                .for_each(|mistake| self.refuse(mistake));
            return Some((None, tool.params.into()));
        };
        let made = Handler::new(handles, self.registry, self.config);
        let refuse = |mistakes: Vec<String>| mistakes.into_iter().for_each(|mistake| self.refuse(mistake));
        made.map(|(handler, params)| (Some(handler), params.into())).map_err(refuse).ok()
    }

    fn refuse(&mut self, mistake: impl Display) {
        self.problems.add(None, format_args!("`{}` cannot be served", self.selector), mistake);
    }

    /// A helper can be a marked method too. This gives each kind that it is marked as, and its own table.
    fn as_marked(&self, tool: &Tool) -> (Vec<&'static Tool>, Option<&'a Override>) {
        if !matches!(tool.role, Role::List | Role::Completion { .. }) {
            return (Vec::new(), None);
        }
        let kinds = self.block.marked().filter(|marked| marked.method == tool.method).collect();
        (kinds, self.config.selection.override_of(self.block.name, tool.method))
    }

    fn sources(&self, tool: &Tool) -> Sources<'a> {
        let (_, as_marked) = self.as_marked(tool);
        let inherited = as_marked.into_iter().flat_map(|given| &given.arguments);
        let inherited = inherited.chain(&self.config.selection.arguments);
        let own = self.given.map_or(&[][..], |given| &given.arguments);
        let applies = |config: &&ArgumentConfig| {
            let is_named = |name: &str| fold(name) == fold(&config.argument);
            let is_opened = own.iter().any(|own| own.is_open && is_named(&own.argument));
            // A name in a URL cannot be bound, which is left for `withhold.rs` to find.
            config.source.is_bound() && !is_opened && !self.url_variables().any(is_named)
        };
        Sources { marked: self.tool, own, inherited: inherited.filter(applies).collect() }
    }

    /// The variables of the method's URI, and of its REST route if that is served.
    fn url_variables(&self) -> impl Iterator<Item = &'static str> {
        let kinds = self.block.marked().filter(|kind| kind.method == self.tool.method);
        kinds.flat_map(|kind| {
            let uri = if let Role::Resource { uri, .. } = kind.role { Some(uri) } else { None };
            let route = kind.rest.filter(|_| self.config.network.rest_path.is_some());
            let segments = route.into_iter().flat_map(|(_, path)| path.split('/'));
            let of_route = segments.filter_map(variable_name);
            uri.into_iter().flat_map(|uri| uri.variables()).chain(of_route)
        })
    }

    fn presets(&mut self, sources: &Sources<'_>, tool: &Tool, input: &Input) -> Presets {
        let mut refuse = |config: &ArgumentConfig, fix| {
            let what = format!("`arguments.{}` of `{}` is not valid", config.argument, self.selector);
            self.problems.add(config.line, what, fix);
        };
        Presets::new(&sources.join(tool, input, &mut refuse), tool.role, input, refuse)
    }

    fn policy(&mut self, declared: &Tool, kind: &OperationKind, input: &Input, schemas: &str) -> Policy {
        let tool = self.tool;
        let given = self.given;
        let usual_timeout = self.config.limits.timeout;
        // The config can add scopes, and never take one away. Nor is a helper a way round its own scopes.
        let (own_kinds, own_table) = self.as_marked(declared);
        let of_code = own_kinds.first().into_iter().chain([&tool]).flat_map(|tool| tool.scopes);
        let of_code = of_code.chain(self.block.scopes).copied();
        let of_config = given.into_iter().chain(own_table).flat_map(|given| &given.scopes);
        let scopes: BTreeSet<&str> = of_code.chain(of_config.map(String::as_str)).collect();
        // A helper is reached only through the marked method, whose `any_scope` has been checked by then.
        let any_scope = own_kinds.first().map_or(tool.any_scope, |own| own.any_scope);
        let writes = &self.config.writes;
        let question = self.question(kind, input, schemas);
        let poll_after = writes.poll_after.filter(|_| tool.long_running);
        let may_ask = self.may_ask();
        Policy {
            effect: if tool.is_read() { Effect::Read } else { Effect::Write },
            scopes: scopes.into_iter().map(str::to_owned).collect(),
            any_scope,
            timeout: given
                .and_then(|given| given.timeout)
                .or(tool.timeout_ms.map(Duration::from_millis))
                .unwrap_or(if tool.long_running { LONG_TIMEOUT.max(usual_timeout) } else { usual_timeout }),
            rate: given.and_then(|given| given.rate),
            question,
            may_ask,
            long_running: tool.long_running,
            poll_after,
        }
    }

    /// The macro refuses an `Ask` that cannot work, but does not see one behind an alias.
    fn may_ask(&mut self) -> bool {
        let may_ask = self.tool.params.iter().any(Param::is_ask);
        let mut refuse =
            |fix| self.problems.add(None, format_args!("`{}` cannot take an `Ask`", self.selector), fix);
        if may_ask && matches!(self.tool.role, Role::List | Role::Completion { .. }) {
            refuse("remove it from the `list` or `complete` method");
        } else if may_ask && matches!(self.tool.call, Method::Blocking(_)) {
            refuse("make it an `async fn`");
        }
        if may_ask && self.tool.preview {
            refuse("remove `preview`, or the `Ask`: nobody can be asked in the dry run of a preview");
        }
        may_ask
    }

    fn question(&mut self, kind: &OperationKind, input: &Input, schemas: &str) -> Option<ConfirmTemplate> {
        let (source, line) = match self.given.and_then(|given| given.confirm.as_ref()) {
            Some(question) => (question.value.as_str(), question.line),
            None => (self.tool.confirm?, None),
        };
        let question = match kind {
            OperationKind::Tool if self.tool.preview && !self.tool.params.iter().any(Param::is_dry_run) => {
                Err("`preview` makes a dry run first: add `#[mcp(inject)] dry_run: DryRun`".to_owned())
            }
            OperationKind::Tool => {
                let result = self.tool.preview.then(|| {
                    serde_json::from_str::<Schemas>(schemas).unwrap_or_default().output.unwrap_or_default()
                });
                ConfirmTemplate::new(source, &input.shapes, result.as_ref())
            }
            OperationKind::Resource(_) | OperationKind::Prompt => Err(format!(
                "it is a {}, and only a tool is confirmed: remove `confirm`, or guard it with `scopes`",
                kind.of_call().name()
            )),
            // It has been reported for the method that these help.
            OperationKind::ResourceList | OperationKind::Completion { .. } => return None,
        };
        let refuse = |fix| {
            self.problems.add(line, format_args!("the `confirm` of `{}` is not valid", self.selector), fix);
        };
        question.map_err(refuse).ok()
    }
}
