//! What a client can be asked for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Capability {
    Forms,
    /// Sending the person to a URL.
    Links,
    Sampling,
    SamplingWithTools,
    SamplingWithContext,
    Roots,
}

impl Capability {
    pub(crate) const ALL: [Self; 6] = [
        Self::Forms,
        Self::Links,
        Self::Sampling,
        Self::SamplingWithTools,
        Self::SamplingWithContext,
        Self::Roots,
    ];

    /// Its path among the capabilities that a client declares, with dots between the keys.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Forms => "elicitation.form",
            Self::Links => "elicitation.url",
            Self::Sampling => "sampling",
            Self::SamplingWithTools => "sampling.tools",
            Self::SamplingWithContext => "sampling.context",
            Self::Roots => "roots",
        }
    }

    /// As in the protocol, `elicitation` with no mode means forms.
    pub(super) fn named(name: &str) -> Option<Self> {
        if name == "elicitation" {
            Some(Self::Forms)
        } else {
            Self::ALL.into_iter().find(|own| own.name() == name)
        }
    }

    fn bit(self) -> u8 {
        1 << self as u8
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CapabilitySet(u8);

impl CapabilitySet {
    pub(crate) const ALL: Self = Self((1 << Capability::ALL.len()) - 1);

    pub(crate) fn of(has: impl Fn(Capability) -> bool) -> Self {
        Self(Capability::ALL.into_iter().filter(|&capability| has(capability)).map(Capability::bit).sum())
    }

    pub(crate) fn has(self, capability: Capability) -> bool {
        self.0 & capability.bit() != 0
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }
}
