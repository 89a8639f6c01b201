//! The prepare step: the team's interceptors and injectors, and then the method's own values.

use std::pin::pin;

use super::Pipeline;
use super::caught::{catching, timed_out};
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::param::Source;
use crate::api::generated::tool::{Erased, Values};
use crate::deadline::within;
use crate::deployment::entry::Entry;

impl Pipeline {
    /// Whether any of the team's code is given the call, from which it can get `Progress`.
    pub fn may_report(&self, entry: &Entry) -> bool {
        !self.lasting.interceptors.is_empty()
            || entry.tool.params.iter().any(|param| matches!(param.source, Source::Inject(..)))
    }

    pub(super) async fn prepare(
        &self,
        entry: &Entry,
        call: &Call,
        mut values: Vec<Option<Erased>>,
    ) -> Result<Values, ToolError> {
        if !self.lasting.interceptors.is_empty() || values.iter().any(Option::is_none) {
            let steps = pin!(catching(self.intercept_and_inject(entry, call, &mut values)));
            within(entry.timeout, steps).await.ok_or_else(|| timed_out(entry))??;
        }
        let params = values.into_iter().flatten().collect::<Vec<_>>().into_iter();
        let object = self.objects.get(&entry.object).cloned();
        Ok(Values {
            object: object.ok_or_else(|| ToolError::internal("the API object was not built"))?,
            params,
        })
    }

    async fn intercept_and_inject(
        &self,
        entry: &Entry,
        call: &Call,
        values: &mut [Option<Erased>],
    ) -> Result<(), ToolError> {
        for interceptor in &self.lasting.interceptors {
            interceptor.before(call).await?;
        }
        for (param, value) in entry.tool.params.iter().zip(values) {
            if let Source::Inject(_, inject) = param.source {
                *value = Some(inject(call).await?);
            }
        }
        Ok(())
    }
}
