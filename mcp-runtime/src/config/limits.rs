//! The keys that bound what a deployment takes on.

use std::fmt::{self, Display};
use std::time::Duration;

use super::reader::Reader;

#[derive(Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    /// For a request's headers, and again for its body.
    pub read_timeout: Duration,
    pub shutdown_timeout: Duration,
    pub request_size: usize,
    pub result_size: usize,
    pub content_size: usize,
    pub concurrent_calls: usize,
    pub rate: Option<Rate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub calls: u64,
    pub window: Duration,
}

impl Limits {
    pub fn read(table: &mut Reader<'_, '_>) -> Self {
        const MIB: usize = 1 << 20;
        let count = |value: &serde_json::Value| {
            usize::try_from(value.as_u64()?).ok().filter(|count| (1..=1_000_000).contains(count))
        };
        Self {
            timeout: table.duration("timeout").unwrap_or(Duration::from_mins(1)),
            read_timeout: table.duration("read_timeout").unwrap_or(Duration::from_secs(30)),
            shutdown_timeout: table.duration("shutdown_timeout").unwrap_or(Duration::from_secs(25)),
            request_size: table.size("max_request_size").unwrap_or(4 * MIB),
            result_size: table.size("max_result_size").unwrap_or(MIB),
            content_size: table.size("max_content_size").unwrap_or(16 * MIB),
            concurrent_calls: table
                .scalar("max_concurrent_calls", "a number from 1 to 1000000", count)
                .unwrap_or(1024),
            rate: Rate::read(table),
        }
    }
}

impl Rate {
    pub fn read(table: &mut Reader<'_, '_>) -> Option<Self> {
        table.scalar(
            "rate_limit",
            "calls per time, such as \"600/min\", \"10/s\" or \"100/15m\", over 1s to 1d",
            |value| Self::parse(value.as_str()?),
        )
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (calls, per) = text.split_once('/')?;
        let one = if per.trim().starts_with(|c: char| c.is_ascii_digit()) { "" } else { "1" };
        let window = humantime::parse_duration(&format!("{one}{}", per.trim())).ok()?;
        let calls = calls.trim().parse().ok().filter(|calls| *calls > 0)?;
        (Duration::from_secs(1)..=Duration::from_hours(24))
            .contains(&window)
            .then_some(Self { calls, window })
    }
}

impl Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.calls, humantime::format_duration(self.window))
    }
}
