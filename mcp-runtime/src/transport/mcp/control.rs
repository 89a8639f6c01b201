//! Control requests, which are about the connection and run none of the application's code: `initialize`,
//! `server/discover`, `ping` and `subscriptions/listen`.
//!
//! They are read and written with the types of rmcp, the official SDK. Its service loop is not used, because
//! that logs ordinary events as INFO, WARN and ERROR, to a subscriber whose filter may be the host's.

use rmcp::ErrorData;
use rmcp::model::{
    ClientRequest, DiscoverResult, GetMeta, Icon, Implementation, InitializeRequestParams, InitializeResult,
    JsonObject, JsonRpcRequest, ProtocolVersion, RequestId, ServerCapabilities, TASKS_EXTENSION_ID,
};
use serde::Serialize;
use serde_json::{Value, json};

use super::capabilities::Capabilities;
use super::client::{KnownClient, Revision, missing_meta};
use super::message::Invalid;
use super::request::{unknown_method, wrong_params};
use super::subscription::Subscription;
use super::wire;
use crate::api::caller::Caller;
use crate::running::{Generation, RunningDeployment};

/// The name of the MCP Apps extension, under which hosts draw views.
const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";

pub(super) struct ControlRequest {
    id: RequestId,
    /// It is a `CustomRequest` if rmcp cannot read its parameters.
    request: ClientRequest,
}

pub(super) enum ControlAnswer {
    Response(Vec<u8>),
    /// The response to `initialize`, and the client as it is to be remembered.
    Initialized(Vec<u8>, KnownClient),
    Subscribed(Box<Subscription>),
}

/// The server, as one caller sees it.
pub(super) struct ServerView<'a> {
    pub deployment: &'a RunningDeployment,
    pub generation: &'a Generation,
    pub caller: &'a Caller,
    /// Whether a client of an older revision can be told that a list has changed.
    pub notifies_older_clients: bool,
}

impl ControlRequest {
    pub(super) fn read(text: &[u8]) -> Result<Self, Invalid> {
        match serde_json::from_slice(text) {
            Ok(JsonRpcRequest { id, request, .. }) => Ok(Self { id, request }),
            Err(error) => {
                let message: Value = serde_json::from_slice(text)?;
                Err(Invalid::request(message.get("id").cloned(), format!("Invalid request: {error}")))
            }
        }
    }

    pub(super) fn id(&self) -> Value {
        self.id.clone().into_json_value()
    }

    pub(super) fn method(&self) -> &str {
        self.request.method()
    }

    /// The protocol version that an `initialize` proposes. `None` for any other request.
    pub(super) fn proposed_version(&self) -> Option<&str> {
        let ClientRequest::InitializeRequest(request) = &self.request else { return None };
        Some(request.params.protocol_version.as_str())
    }

    pub(super) fn version_in_meta(&self) -> Option<ProtocolVersion> {
        self.request.get_meta().protocol_version()
    }

    /// The keys that a stateless request must have in its `_meta`, and that this one lacks.
    pub(super) fn missing_meta_keys(&self) -> Vec<&'static str> {
        self.request.get_meta().missing_required_keys(&ProtocolVersion::V_2026_07_28)
    }

    /// Whether the request is of a stateless revision. What its `_meta` says comes before what is `known`.
    ///
    /// Fails if it names a revision that we do not speak, or lacks what it has to say.
    pub(super) fn is_stateless(&self, known: Option<Revision>) -> Result<bool, ErrorData> {
        if self.proposed_version().is_some() {
            return Ok(false);
        }
        let named =
            self.version_in_meta().map(|version| Revision::requested(version.as_str())).transpose()?;
        let is_stateless = named.or(known).is_some_and(Revision::is_stateless)
            || matches!(self.request, ClientRequest::DiscoverRequest(_));
        let precedes_handshake = known.is_none() && !matches!(self.method(), "initialize" | "ping");
        let missing = self.missing_meta_keys();
        if (is_stateless || precedes_handshake) && !missing.is_empty() {
            return Err(missing_meta(&missing));
        }
        Ok(is_stateless)
    }

    pub(super) fn answer(
        &self,
        server: &ServerView<'_>,
        is_stateless: bool,
    ) -> Result<ControlAnswer, ErrorData> {
        let method = self.method();
        match &self.request {
            ClientRequest::InitializeRequest(request) => {
                let (result, client) = server.initialize(&request.params)?;
                Ok(ControlAnswer::Initialized(self.response(&result), client))
            }
            ClientRequest::DiscoverRequest(_) => {
                let versions = ProtocolVersion::KNOWN_VERSIONS.to_vec();
                let result = DiscoverResult::from_server_info(versions, server.describe(true));
                Ok(ControlAnswer::Response(self.response(&result)))
            }
            ClientRequest::PingRequest(_) if !is_stateless => {
                Ok(ControlAnswer::Response(self.response(&json!({}))))
            }
            ClientRequest::SubscriptionsListenRequest(request) if is_stateless => {
                let InitializeResult { capabilities, server_info, .. } = server.describe(true);
                let accepted = request.params.notifications.supported_by(&capabilities);
                Subscription::open(server.deployment, self.id.clone(), accepted, server_info)
                    .map(|subscription| ControlAnswer::Subscribed(Box::new(subscription)))
                    .ok_or_else(|| unknown_method(method))
            }
            // The stateless revisions have no handshake, so there it is the method that is wrong.
            ClientRequest::CustomRequest(_) if method == "initialize" && !is_stateless => Err(wrong_params(
                method,
                "`protocolVersion`, `capabilities`, and `clientInfo` with a `name` and a `version`",
            )),
            ClientRequest::CustomRequest(_) if method == "subscriptions/listen" => {
                Err(wrong_params(method, "`notifications` as an object"))
            }
            _ => Err(unknown_method(method)),
        }
    }

    fn response(&self, result: &impl Serialize) -> Vec<u8> {
        wire::to_bytes(&json!({ "jsonrpc": "2.0", "id": self.id, "result": result }))
    }
}

impl ServerView<'_> {
    /// A client that proposes a revision which has no handshake, or which we do not speak, is offered the
    /// newest one that has.
    fn initialize(
        &self,
        params: &InitializeRequestParams,
    ) -> Result<(InitializeResult, KnownClient), ErrorData> {
        let proposed = &params.protocol_version;
        let is_spoken = proposed.has_initialize() && ProtocolVersion::KNOWN_VERSIONS.contains(proposed);
        let mut result = self.describe(false);
        result.protocol_version =
            if is_spoken { proposed.clone() } else { ProtocolVersion::LATEST_WITH_INITIALIZE };
        let revision = Revision::requested(result.protocol_version.as_str())?;
        Ok((result, KnownClient { revision, capabilities: Capabilities::of(&params.capabilities) }))
    }

    fn describe(&self, is_stateless: bool) -> InitializeResult {
        let mut server = Implementation::new(&self.deployment.application, &self.deployment.version);
        let config = self.generation.config();
        server.title.clone_from(&config.title);
        server.website_url.clone_from(&config.directory.website_url);
        server.icons = config.directory.icon.as_ref().map(|icon| vec![Icon::new(icon)]);
        let mut info = InitializeResult::new(self.capabilities(is_stateless)).with_server_info(server);
        info.instructions = self.generation.pipeline.instructions(self.caller);
        info
    }

    fn capabilities(&self, is_stateless: bool) -> ServerCapabilities {
        let table = &self.generation.pipeline.table;
        let mut capabilities = ServerCapabilities::default();
        capabilities.tools.get_or_insert_default();
        // The Tasks extension is not defined for the revisions that begin with a handshake.
        let extensions =
            [(TASKS_EXTENSION_ID, is_stateless && table.has_tasks()), (APPS_EXTENSION, table.has_views())];
        for (name, _) in extensions.into_iter().filter(|(_, is_used)| *is_used) {
            capabilities.extensions.get_or_insert_default().insert(name.to_owned(), JsonObject::new());
        }
        capabilities.resources = (!table.resources.is_empty()).then(Default::default);
        capabilities.prompts = (!table.prompts.is_empty()).then(Default::default);
        capabilities.completions = table.has_completions().then(Default::default);
        let can_notify = is_stateless || self.notifies_older_clients;
        let list_changed = (can_notify && self.deployment.watch_lists().is_some()).then_some(true);
        capabilities.tools.iter_mut().for_each(|tools| tools.list_changed = list_changed);
        capabilities.resources.iter_mut().for_each(|resources| resources.list_changed = list_changed);
        capabilities.prompts.iter_mut().for_each(|prompts| prompts.list_changed = list_changed);
        capabilities
    }
}
