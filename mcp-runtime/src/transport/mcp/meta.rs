//! What a request says about itself and its client.

use serde::de::MapAccess;
use serde_json::Value;
use serde_json::value::RawValue;

use super::capabilities::Capabilities;
use super::lenient::{Lenient, Members, skip};

pub(super) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(super) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

/// The members of `_meta` that matter here. As in rmcp, one of the wrong type counts as absent, and of a
/// repeated key the last counts.
#[derive(Default)]
pub(super) struct Meta {
    pub version: Option<String>,
    pub capabilities: Option<Capabilities>,
    pub progress_token: Option<Value>,
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
}

/// A [`Meta`] whose capabilities are still text, until the message is known to be within its limits.
#[derive(Default)]
pub(super) struct RawMeta<'a> {
    meta: Meta,
    capabilities: Option<&'a RawValue>,
}

impl RawMeta<'_> {
    pub(super) fn parse(self) -> serde_json::Result<Meta> {
        let capabilities = self.capabilities.map(Capabilities::read).transpose()?.flatten();
        Ok(Meta { capabilities, ..self.meta })
    }
}

impl<'a> Members<'a> for RawMeta<'a> {
    fn read<M: MapAccess<'a>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        let text = |map: &mut M| map.next_value::<Lenient<'_>>().map(|value| value.text().map(str::to_owned));
        match key {
            VERSION_KEY => self.meta.version = text(map)?,
            CAPABILITIES_KEY => self.capabilities = Some(map.next_value()?),
            "progressToken" => self.meta.progress_token = map.next_value::<Lenient<'_>>()?.id(),
            "traceparent" => self.meta.traceparent = text(map)?,
            "tracestate" => self.meta.tracestate = text(map)?,
            _ => skip(map)?,
        }
        Ok(())
    }
}
