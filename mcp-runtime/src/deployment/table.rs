//! The operations of one deployment, and the ways to find one on a caller's behalf.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::clashes;
use super::operation::{Effect, Operation, OperationKind};
use super::registry::Registry;
use super::resolve::resolve;
use super::resource::{ServedResource, UriArguments};
use super::route::Route;
use super::routes::Routes;
use super::search::{FIND_TOOLS, Search, proxy};
use super::select::{MethodPath, select};
use super::uri::{MAX_URI, NormalUri};
use super::{hide, instructions, step_up, view, withhold};
use crate::api::caller::Caller;
use crate::api::generated::tool::doc_text;
use crate::config::arguments::ArgumentConfig;
use crate::config::deployment::DeploymentConfig;
use crate::config::problem::{Problem, Problems};
use crate::config::sign_in::SignInConfig;
use crate::config::writes::Idempotency;
use crate::cursor::Cursors;
use crate::json::JsonText;
use crate::schema::Map;
use crate::text::count;

pub(crate) struct Table {
    pub config: DeploymentConfig,
    /// Each kind is in the order of the code.
    pub tools: Vec<Arc<Operation>>,
    pub resources: Vec<Arc<Operation>>,
    pub prompts: Vec<Arc<Operation>>,
    pub routes: Routes,
    /// Present under `listing = "search"`.
    pub search: Option<Search>,
    pub excluded: Vec<MethodPath>,
    /// Why each method that is selected but not served is withheld.
    pub withheld: Vec<Problem>,
    /// The deployment's own bindings whose name no selected method has.
    pub unmatched_bindings: Vec<ArgumentConfig>,
    /// The hidden names that no schema has, and that a result without one may have.
    pub unmatched_hidden: Vec<Problem>,
    /// By name and by alias.
    tool_names: HashMap<String, Arc<Operation>>,
    prompt_names: HashMap<String, Arc<Operation>>,
    fixed_uris: HashMap<NormalUri, Arc<Operation>>,
    /// The resources that have variables, in the order in which they are tried.
    templates: Vec<Arc<Operation>>,
    /// The doc comment of each API that has one.
    docs: Vec<(&'static str, String)>,
}

impl Table {
    pub(crate) fn new(registry: &Registry, config: DeploymentConfig, problems: &mut Problems) -> Self {
        let mut excluded = Vec::new();
        let mut tools = Vec::new();
        let mut resources = Vec::new();
        let mut prompts = Vec::new();
        let selected = select(registry, &config, &mut excluded, problems);
        let mut operations: Vec<_> = selected
            .into_iter()
            .filter_map(|selected| resolve(selected, registry, &config, problems))
            .collect();
        let unmatched_bindings = withhold::check_names(&config, &operations, problems);
        let unmatched_hidden = hide::check_names(registry, &config, &operations, problems);
        let mut withheld = withhold::beside_handlers(&config, &mut operations);
        withheld.extend(withhold::open_methods(&config, &mut operations));
        withheld.extend(withhold::open_routes(&config, registry, &mut operations));
        for operation in operations.into_iter().map(Arc::new) {
            match operation.kind {
                OperationKind::Tool => tools.push(operation),
                OperationKind::Resource(_) => resources.push(operation),
                OperationKind::Prompt => prompts.push(operation),
                // These are only ever inside another operation.
                OperationKind::ResourceList | OperationKind::Completion { .. } => {}
            }
        }
        let tool_names = clashes::by_name(&config, &tools, problems);
        let prompt_names = clashes::by_name(&config, &prompts, problems);
        let fixed_uris = clashes::by_uri(&config, &resources, problems);
        let mut templates = resources.clone();
        templates.retain(|operation| operation.resource().is_some_and(|resource| !resource.uri.is_fixed()));
        templates.sort_by_key(|operation| Reverse(operation.resource().map(ServedResource::rank)));
        let docs =
            registry.included().filter_map(|block| Some((block.name, doc_text(block.docs)?))).collect();
        let routes = Routes::new(&config, &tools, problems);
        let search = Search::new(&config, &tool_names, problems);
        let table = Self {
            config,
            tools,
            resources,
            prompts,
            routes,
            search,
            excluded,
            withheld,
            unmatched_bindings,
            unmatched_hidden,
            tool_names,
            prompt_names,
            fixed_uris,
            templates,
            docs,
        };
        for tool in &table.tools {
            view::check(tool, table.view_of(tool), registry, &table.config, problems);
        }
        table
    }

    /// The tools, the resources and the prompts, without their helpers.
    pub(crate) fn operations(&self) -> impl Iterator<Item = &Arc<Operation>> {
        self.tools.iter().chain(&self.resources).chain(&self.prompts)
    }

    /// Such as "3 tools, 1 prompt". A kind of which none is counted is left out, unless all are.
    pub(crate) fn counted(&self, is_counted: impl Fn(&Operation) -> bool) -> String {
        let mut counts = Vec::new();
        for (operations, noun) in
            [(&self.tools, "tool"), (&self.resources, "resource"), (&self.prompts, "prompt")]
        {
            let number = operations.iter().filter(|operation| is_counted(operation)).count();
            counts.extend((number > 0).then(|| count(number, noun)));
        }
        if counts.is_empty() { count(0, "tool") } else { counts.join(", ") }
    }

    /// The find and authorise steps: a tool that is out of reach is not found.
    pub(crate) fn find_tool(&self, name: &str, caller: &Caller) -> Option<&Arc<Operation>> {
        let built_in =
            || self.search.as_ref().filter(|_| name == FIND_TOOLS).map(|search| &search.find_tools);
        self.tool_names.get(name).or_else(built_in).filter(|operation| operation.policy.admits(caller))
    }

    pub(crate) fn find_prompt(&self, name: &str, caller: &Caller) -> Option<&Arc<Operation>> {
        self.prompt_names.get(name).filter(|operation| operation.policy.admits(caller))
    }

    /// The resource that a URI leads to. One that is out of reach is passed over as if it did not
    /// exist, so the URI can then lead to a template that is less exact.
    pub(crate) fn find_resource(
        &self,
        uri: &str,
        caller: &Caller,
    ) -> Option<(&Arc<Operation>, UriArguments)> {
        self.resource_at(uri, |operation| operation.policy.admits(caller))
    }

    /// The resource that a URI leads to, among those that `counts` accepts.
    fn resource_at(
        &self,
        uri: &str,
        counts: impl Fn(&Operation) -> bool,
    ) -> Option<(&Arc<Operation>, UriArguments)> {
        let uri = (uri.len() <= MAX_URI).then(|| NormalUri::new(uri))?;
        if let Some(fixed) = self.fixed_uris.get(&uri).filter(|operation| counts(operation)) {
            return Some((fixed, Ok(Map::new())));
        }
        self.templates
            .iter()
            .filter(|operation| counts(operation))
            .find_map(|operation| Some((operation, operation.resource()?.arguments(&uri, &operation.input)?)))
    }

    /// The JSON that stands for an operation in this caller's list. It names a tool's view only if the
    /// caller may read that, so that any other caller's host shows the plain result.
    fn listing_for<'a>(&self, operation: &'a Operation, caller: &Caller) -> &'a str {
        let may_read =
            |uri| matches!(self.find_resource(uri, caller), Some((found, Ok(_))) if view::is_drawn(found));
        match (operation.declared.view, &operation.listing_without_view) {
            (Some(uri), Some(without_view)) if !may_read(uri) => without_view,
            _ => &operation.listing,
        }
    }

    /// The resource that is this tool's view, whoever may read it.
    pub(crate) fn view_of(&self, tool: &Operation) -> Option<(&Arc<Operation>, UriArguments)> {
        self.resource_at(tool.declared.view?, |_| true)
    }

    /// The resource whose `uri` is written as this.
    pub(crate) fn find_template(&self, written: &str, caller: &Caller) -> Option<&Arc<Operation>> {
        self.visible_resources(caller)
            .find(|operation| operation.resource().is_some_and(|resource| resource.is_written_as(written)))
    }

    /// The operations of every kind that this caller may use.
    pub(crate) fn visible(&self, caller: &Caller) -> impl Iterator<Item = &Arc<Operation>> {
        self.operations().filter(|operation| operation.policy.admits(caller))
    }

    /// The visible tools, and those for which the caller can step up.
    pub(crate) fn shown_tools(&self, caller: &Caller) -> impl Iterator<Item = &Arc<Operation>> {
        self.tools.iter().filter(|tool| step_up::is_shown(&self.config, tool, caller))
    }

    /// The name and the JSON of each tool in this caller's `tools/list`.
    pub(crate) fn tool_list(&self, caller: &Caller) -> Vec<(&str, &str)> {
        self.list_of(self.shown_tools(caller), |tool| self.listing_for(tool, caller))
    }

    /// The same for a caller who may use everything.
    pub(crate) fn whole_tool_list(&self) -> Vec<(&str, &str)> {
        self.list_of(self.tools.iter(), |tool| &tool.listing)
    }

    fn list_of<'a>(
        &'a self,
        shown: impl Iterator<Item = &'a Arc<Operation>>,
        listing: impl Fn(&'a Operation) -> &'a str,
    ) -> Vec<(&'a str, &'a str)> {
        let entry = |tool: &'a Arc<Operation>| (tool.name(), listing(tool));
        let Some(search) = &self.search else { return shown.map(entry).collect() };
        let shown: Vec<_> = shown.collect();
        // A caller who is shown no tool gets an empty list, which `doctor` explains.
        if shown.is_empty() {
            return Vec::new();
        }
        let mut list = vec![entry(&search.find_tools), proxy::listed(Effect::Read)];
        list.extend(shown.iter().any(|tool| !tool.is_read()).then(|| proxy::listed(Effect::Write)));
        list.extend(shown.into_iter().filter(|tool| self.is_listed(tool)).map(entry));
        list
    }

    /// Whether the tool is in the list of those who may use it. If not, they find it by search.
    pub(crate) fn is_listed(&self, tool: &Operation) -> bool {
        self.search.as_ref().is_none_or(|search| search.always_listed.contains(tool.name()))
    }

    /// Whether a call of the tool with this name could end in a question, whoever makes it.
    pub(crate) fn could_ask(&self, tool: &str) -> bool {
        self.tool_names.get(tool).is_none_or(|tool| tool.policy.has_questions())
    }

    /// Returns the most that `name` may do, if it is `call_read_tool` or `call_write_tool` and this caller may use it.
    pub(crate) fn proxy_effect(&self, name: &str, caller: &Caller) -> Option<Effect> {
        let effect = self.search.as_ref().and_then(|_| proxy::effect_of(name))?;
        self.shown_tools(caller).any(|tool| effect == Effect::Read || !tool.is_read()).then_some(effect)
    }

    /// The REST routes of the caller's shown tools that have a path with these segments, the most exact first.
    #[cfg_attr(not(feature = "rest"), allow(dead_code, reason = "only REST reads a path"))]
    pub(crate) fn routes_at(
        &self,
        segments: &[impl AsRef<str>],
        caller: &Caller,
    ) -> impl Iterator<Item = &Route> {
        self.routes.matching(segments).filter(|route| step_up::is_shown(&self.config, &route.tool, caller))
    }

    /// The scopes of a token with which the caller could call this tool, if it is to step up. Those that
    /// it has are among them, or a client that asks for just these would lose its other tools.
    ///
    /// The `arguments` matter only for a proxy tool, as they name the tool.
    pub(crate) fn scopes_to_step_up(
        &self,
        name: &str,
        arguments: Option<&JsonText>,
        caller: &Caller,
    ) -> Option<BTreeSet<&str>> {
        if !step_up::applies(&self.config, caller) {
            return None;
        }
        let tool = match self.proxy_effect(name, caller) {
            // No scope would let a write through `call_read_tool`.
            Some(effect) => {
                let inner = proxy::open(arguments, &self.config.ignore_arguments).ok()?;
                self.tool_names.get(&inner.name).filter(|tool| effect == Effect::Write || tool.is_read())?
            }
            None => self.tool_names.get(name)?,
        };
        let mut scopes = step_up::lacking(&self.config, tool, caller)?;
        scopes.extend(self.advertised_scopes().into_iter().filter(|scope| caller.has_scope(scope)));
        Some(scopes)
    }

    /// With fixed URIs and with templates.
    pub(crate) fn visible_resources(&self, caller: &Caller) -> impl Iterator<Item = &Arc<Operation>> {
        in_reach(&self.resources, caller)
    }

    pub(crate) fn visible_templates(&self, caller: &Caller) -> impl Iterator<Item = &Arc<Operation>> {
        self.visible_resources(caller)
            .filter(|operation| operation.resource().is_some_and(|resource| !resource.uri.is_fixed()))
    }

    pub(crate) fn visible_prompts(&self, caller: &Caller) -> impl Iterator<Item = &Arc<Operation>> {
        in_reach(&self.prompts, caller)
    }

    /// Whether there is anything whose arguments a client could ask to have completed.
    pub(crate) fn has_completions(&self) -> bool {
        !self.prompts.is_empty() || !self.templates.is_empty()
    }

    pub(crate) fn has_views(&self) -> bool {
        self.tools.iter().any(|operation| operation.declared.view.is_some())
    }

    pub(crate) fn has_tasks(&self) -> bool {
        self.operations().any(|operation| operation.policy.long_running)
    }

    /// Neither memory nor a file is shared between machines, so a deployment that may have replicas has to choose.
    pub(crate) fn check_store(&self, problems: &mut Problems) {
        let config = &self.config;
        let any = |has: fn(&Operation) -> bool| self.operations().any(|operation| has(operation));
        let has_encrypted_cursors =
            |operation: &Operation| operation.input.cursors.as_ref().is_some_and(Cursors::are_encrypted);
        let uses = [
            ("idempotency", config.writes.idempotency != Idempotency::Off),
            ("`auth.sign_in`", config.access.auth.sign_in().is_some()),
            ("confirmation", any(|operation| operation.policy.question.is_some())),
            ("questions", any(|operation| operation.policy.may_ask)),
            ("tasks", self.has_tasks()),
            ("encrypted cursors", config.writes.secret.is_none() && any(has_encrypted_cursors)),
            ("rate limits", config.limits.rate.is_some() || any(|operation| operation.policy.rate.is_some())),
        ];
        if let Some((feature, _)) = uses.iter().find(|(_, used)| *used && !config.writes.is_store_written) {
            let kind = if config.network.is_public() { "public" } else { "embedded" };
            let what =
                format!("deployment `{}` is {kind} and uses {feature}, but names no store", config.name);
            problems.add(
                config.line,
                what,
                "write `store.file = \"mcp.store\"` for one machine, or a URL of Postgres or Redis for replicas",
            );
        }
    }

    /// Every scope that some operation asks for.
    pub(crate) fn scopes(&self) -> BTreeSet<&str> {
        self.operations().flat_map(|operation| operation.policy.named_scopes()).collect()
    }

    /// What to tell an operator who grants a scope that nothing asks for. `None` if something does.
    #[cfg(feature = "cli")]
    pub(crate) fn remark_on_unknown_scope(&self, scope: &str) -> Option<String> {
        let mut known = self.scopes();
        known.extend(self.config.writes.approver_scope());
        (!known.contains(scope)).then(|| {
            let fix = crate::config::problem::nearest(scope, known);
            format!("nothing in deployment `{}` asks for the scope `{scope}`; {fix}", self.config.name)
        })
    }

    /// The scopes that a client is told to ask its authorization server for. The approvers' scope is
    /// never among them, since an agent would then ask for a token with which it approves calls.
    pub(crate) fn advertised_scopes(&self) -> BTreeSet<&str> {
        let mut scopes = self.scopes();
        scopes.extend(self.config.access.auth.sign_in().into_iter().flat_map(SignInConfig::scopes));
        scopes.retain(|scope| self.config.writes.approver_scope() != Some(scope));
        scopes
    }

    /// Whether a shared cache must not pass one caller's list to another.
    pub(crate) fn is_private(&self) -> bool {
        let access = &self.config.access;
        access.auth.identifies()
            || access.allowed_ips.is_some()
            || self.operations().any(|operation| operation.policy.named_scopes().next().is_some())
    }

    /// The doc comment of an API.
    #[cfg(feature = "rest")]
    pub(crate) fn docs_of(&self, api: &str) -> Option<&str> {
        self.docs.iter().find(|(own, _)| *own == api).map(|(_, docs)| docs.as_str())
    }

    pub(crate) fn instructions(&self, caller: &Caller) -> Option<String> {
        let of_apis = || instructions::of_apis(&self.docs, &self.visible(caller).collect::<Vec<_>>());
        self.config.instructions.clone().or_else(of_apis)
    }
}

fn in_reach<'a>(
    operations: &'a [Arc<Operation>],
    caller: &Caller,
) -> impl Iterator<Item = &'a Arc<Operation>> {
    operations.iter().filter(|operation| operation.policy.admits(caller))
}
