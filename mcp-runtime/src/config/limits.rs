//! The keys that bound what a deployment takes on.

use std::fmt::{self, Display};
use std::time::Duration;

use serde_json::Value;

use super::reader::{ConfigValue, Restart, TableReader};

const MIB: usize = 1 << 20;

/// Hosts cut a longer result at any place, or put it in a file.
const USUAL_PAGE_SIZE: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub timeout: Duration,
    /// The time that a client has to send a request's headers, and then again to send its body.
    pub read_timeout: Duration,
    pub shutdown_timeout: Duration,
    pub request_size: usize,
    pub result_size: usize,
    /// Where an agent's page is cut, though never below one item.
    pub page_size: usize,
    pub content_size: usize,
    pub concurrent_calls: usize,
    pub rate: Option<Rate>,
}

/// How many calls one caller may make within a window of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rate {
    pub calls: u64,
    pub window: Duration,
}

impl Limits {
    pub(crate) fn read(table: &mut TableReader<'_>) -> Self {
        let result_size = table.key("max_result_size").size().or(MIB);
        Self {
            timeout: table.key("timeout").duration().or(Duration::from_mins(1)),
            read_timeout: table
                .key("read_timeout")
                .needs_restart(Restart::WhenListening)
                .duration()
                .or(Duration::from_secs(30)),
            shutdown_timeout: table.key("shutdown_timeout").duration().or(Duration::from_secs(25)),
            request_size: table.key("max_request_size").size().or(4 * MIB),
            result_size,
            page_size: if table.has("max_result_size") { result_size } else { USUAL_PAGE_SIZE },
            content_size: table.key("max_content_size").size().or(16 * MIB),
            concurrent_calls: table
                .key("max_concurrent_calls")
                .scalar("a number from 1 to 1000000", number_of_calls)
                .or(1024),
            rate: Rate::read(table),
        }
    }
}

fn number_of_calls(value: &Value) -> Option<usize> {
    usize::try_from(value.as_u64()?).ok().filter(|count| (1..=1_000_000).contains(count))
}

impl Rate {
    /// Reads `rate_limit`, which both a deployment and a tool can have.
    pub(crate) fn read(table: &mut TableReader<'_>) -> Option<Self> {
        const FORM: &str = "calls per time, such as \"600/min\", \"10/s\" or \"100/15m\", over 1s to 1d";
        table.key("rate_limit").scalar(FORM, |value| Self::parse(value.as_str()?)).optional()
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (calls, per) = text.split_once('/')?;
        let calls = calls.trim().parse().ok().filter(|calls| *calls > 0)?;
        let per = per.trim();
        // A bare unit, as in `10/s`, stands for one of it.
        let number = if per.starts_with(|c: char| c.is_ascii_digit()) { "" } else { "1" };
        let window = humantime::parse_duration(&format!("{number}{per}")).ok()?;
        let allowed = Duration::from_secs(1)..=Duration::from_hours(24);
        allowed.contains(&window).then_some(Self { calls, window })
    }
}

impl ConfigValue for Rate {
    fn written(&self) -> Value {
        self.to_string().into()
    }
}

impl Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.calls, humantime::format_duration(self.window))
    }
}
