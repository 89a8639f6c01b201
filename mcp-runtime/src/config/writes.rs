//! The keys that make writes safe, and say where their state is kept.

use std::time::Duration;

use super::reader::Reader;

const MIN_SECRET: usize = 32;

#[derive(Clone)]
pub struct Writes {
    pub idempotency: Idempotency,
    pub idempotency_ttl: Duration,
    /// Whether a client that cannot ask the person is refused.
    pub enforce_confirm: bool,
    /// How long a task can be read after it has ended.
    pub task_ttl: Duration,
    /// `None` when it is not written out.
    pub store: Option<StoreConfig>,
    pub secret: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Idempotency {
    Off,
    Optional,
    Required,
}

#[derive(Clone, PartialEq, Eq)]
pub enum StoreConfig {
    Memory,
    /// Its URL; empty while a variable is not set.
    Redis(String),
}

impl Writes {
    pub fn read(table: &mut Reader<'_, '_>) -> Self {
        let store = table.filled(
            "store",
            "\"memory\", or a URL that starts with `redis://` or `rediss://`",
            |text| {
                let is_redis = ["redis://", "rediss://", "valkey://", "valkeys://"]
                    .iter()
                    .any(|scheme| text.starts_with(scheme));
                if is_redis {
                    Some(StoreConfig::Redis(text.to_owned()))
                } else {
                    (text == "memory").then_some(StoreConfig::Memory)
                }
            },
        );
        if let Some(StoreConfig::Redis(_)) = store {
            let line = table.line("store");
            if cfg!(not(feature = "redis")) {
                table.context.problems.add(
                    line,
                    "this program was built without Redis",
                    "enable the feature `redis` of mcp-runtime",
                );
            }
            if !table.has("secret") {
                let fix = "add `secret = \"${MCP_SECRET}\"`, the same on every replica";
                table.context.problems.add(line, "replicas that share a store need a shared `secret`", fix);
            }
        }
        let modes = [
            ("off", Idempotency::Off),
            ("optional", Idempotency::Optional),
            ("required", Idempotency::Required),
        ];
        Self {
            idempotency: table.choice("idempotency", &modes).unwrap_or(Idempotency::Off),
            idempotency_ttl: table.duration("idempotency_ttl").unwrap_or(Duration::from_hours(24)),
            enforce_confirm: table.choice("confirm", &[("enforce", true), ("client", false)]).unwrap_or(true),
            task_ttl: table.duration("task_ttl").unwrap_or(Duration::from_hours(1)),
            store: store.or_else(|| table.has("store").then(|| StoreConfig::Redis(String::new()))),
            secret: table.filled(
                "secret",
                "at least 32 random characters, as from `openssl rand -hex 32`",
                |text| (text.len() >= MIN_SECRET).then(|| text.to_owned()),
            ),
        }
    }
}
