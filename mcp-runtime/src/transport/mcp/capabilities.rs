//! What a client has declared that it can do.

use std::cell::RefCell;

use rmcp::model::ClientCapabilities;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::call::{Capability, CapabilitySet};

/// How many declarations each thread remembers, and the most bytes of one.
const MAX_RECENT: usize = 8;
const MAX_RECENT_SIZE: usize = 1024;

thread_local! {
    /// A client repeats the same text with each request, and reading it takes as long as a small call.
    static RECENT: RefCell<Vec<(String, Option<Capabilities>)>> = const { RefCell::new(Vec::new()) };
}

/// Those of a client's capabilities that a call depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Capabilities {
    /// What it can be asked for.
    pub inputs: CapabilitySet,
    /// It has the Tasks extension.
    pub tasks: bool,
}

impl Capabilities {
    pub(super) fn of(declared: &ClientCapabilities) -> Self {
        let elicitation = declared.elicitation.as_ref();
        let sampling = declared.sampling.as_ref();
        let inputs = CapabilitySet::of(|capability| match capability {
            // Forms are older than modes, so a client that names no mode has them.
            Capability::Forms => elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()),
            Capability::Links => elicitation.is_some_and(|modes| modes.url.is_some()),
            Capability::Sampling => sampling.is_some(),
            Capability::SamplingWithTools => sampling.is_some_and(|sampling| sampling.tools.is_some()),
            Capability::SamplingWithContext => sampling.is_some_and(|sampling| sampling.context.is_some()),
            Capability::Roots => declared.roots.is_some(),
        });
        Self { inputs, tasks: declared.supports_tasks() }
    }

    /// Whether it can put a form to a person.
    pub(super) fn has_forms(self) -> bool {
        self.inputs.has(Capability::Forms)
    }

    /// `None` if they are JSON, but are not valid as capabilities.
    pub(super) fn read(declared: &RawValue) -> serde_json::Result<Option<Self>> {
        let text = declared.get();
        RECENT.with_borrow_mut(|recent| {
            if let Some((_, known)) = recent.iter().find(|(own, _)| own == text) {
                return Ok(*known);
            }
            let value = Some(text.parse::<Value>()?).filter(Value::is_object);
            let read =
                value.and_then(|value| ClientCapabilities::deserialize(value).ok()).map(|all| Self::of(&all));
            if text.len() <= MAX_RECENT_SIZE {
                recent.truncate(MAX_RECENT - 1);
                recent.insert(0, (text.to_owned(), read));
            }
            Ok(read)
        })
    }
}
