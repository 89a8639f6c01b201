//! A call's progress reports, as the protocol's notifications.

use serde_json::{Value, json};

use super::wire;
use crate::api::progress::Report;

/// After this many repeats of one report, its count has crept half-way to the next whole number.
const HALF_WAY: f64 = 1000.0;

/// Writes the notifications of one call whose client has asked for them.
pub(super) struct Reporter {
    /// The client's own name for the call.
    token: Value,
    latest: Option<Report>,
    /// How often the latest report has been repeated.
    repeats: u32,
    /// The `progress` of the last notification.
    sent: Option<f64>,
}

impl Reporter {
    pub(super) fn new(token: Value) -> Self {
        Self { token, latest: None, repeats: 0, sent: None }
    }

    /// The protocol asks for a count that grows, so a report that does not is left out.
    pub(super) fn notification(&mut self, report: Report) -> Option<Vec<u8>> {
        if self.latest.as_ref().is_some_and(|latest| report.done <= latest.done) {
            return None;
        }
        (self.latest, self.repeats) = (Some(report), 0);
        Some(self.write())
    }

    /// Repeats the latest report, to show that the call is alive. Its count grows by a fraction, which
    /// never reaches the method's next whole number.
    pub(super) fn repeat(&mut self) -> Vec<u8> {
        self.repeats = self.repeats.saturating_add(1);
        self.write()
    }

    #[expect(clippy::cast_precision_loss, reason = "the protocol counts in floats")]
    fn write(&mut self) -> Vec<u8> {
        let latest = self.latest.as_ref();
        let repeats = f64::from(self.repeats);
        let count = latest.map_or(0.0, |report| report.done as f64) + repeats / (repeats + HALF_WAY);
        // A first report of 0 can come after a repeat, and a very large count has no room for a fraction.
        let count = self.sent.map_or(count, |sent| count.max(sent.next_up()));
        self.sent = Some(count);

        let mut params = json!({ "progressToken": self.token, "progress": count });
        // A repeat of "10 of 10" must not say that more than all is done.
        let total = latest.and_then(|report| report.total).map(|total| total as f64);
        if let Some(total) = total.filter(|total| self.repeats == 0 || count <= *total) {
            params["total"] = total.into();
        }
        if let Some(message) = latest.and_then(|report| report.message.as_deref()) {
            params["message"] = message.into();
        }
        wire::to_bytes(&json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": params }))
    }
}
