//! The key `store`, which says where the state that outlives a request is kept.

use std::path::PathBuf;

use bytesize::ByteSize;
use serde_json::Value;

use super::problem::LineNumber;
use super::reader::{ConfigValue, HIDDEN, Restart, TableReader, byte_size};

const STORE_FORM: &str =
    "\"memory\", a URL of Postgres or Redis, or a table such as `{ file = \"mcp.store\" }`";
const URL_FORM: &str = "a URL that starts with `postgres://`, `redis://` or `rediss://`";
const REDIS_URL_FORM: &str = "a URL that starts with `redis://` or `rediss://`";
const REDIS_SCHEMES: [&str; 4] = ["redis://", "rediss://", "valkey://", "valkeys://"];
const POSTGRES_SCHEMES: [&str; 2] = ["postgres://", "postgresql://"];

/// Beside the config.
const DEFAULT_FILE: &str = "mcp.store";
const DEFAULT_MAX_SIZE: u64 = 2 << 30;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum StoreConfig {
    Memory,
    File { path: PathBuf, max_size: u64 },
    Server(ServerConfig),
}

/// Postgres or Redis.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct ServerConfig {
    pub servers: Servers,
    /// These take the place of those in a URL. Behind sentinels, they are for the primary.
    pub username: Option<String>,
    pub password: Option<String>,
    pub waits_for_replicas: bool,
    /// Only for Postgres. Redis has a limit of its own.
    pub max_size: u64,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Servers {
    /// Holds the URL, unless that waits for a variable.
    One(Option<String>),
    /// Holds the URLs of some of the nodes, which tell of the others.
    Cluster(Vec<String>),
    Sentinel {
        sentinels: Vec<String>,
        /// The sentinels' own.
        password: Option<String>,
        /// The name under which they watch the primary.
        group: String,
        database: usize,
    },
}

impl StoreConfig {
    /// With `must_last`, the deployment has state that a restart must not lose, and the default is a file.
    pub(super) fn read(table: &mut TableReader<'_>, must_last: bool) -> Self {
        let line = table.line("store");
        let is_table = table.get("store").map_or(must_last, |node| node.as_table().is_some());
        let is_written = table.has("store");
        let key = table.key("store").needs_restart(Restart::Always);
        let store = if is_table {
            key.table_or_empty(|store| Self::read_table(store, is_written, line))
        } else {
            key.shown_as(show_store)
                .filled(STORE_FORM, Self::parse)
                .if_unusable(Self::at(None))
                .or(Self::Memory)
        };
        if let Self::Server(server) = &store {
            server.check_needs(table);
        }
        store
    }

    fn parse(text: &str) -> Option<Self> {
        if text == "memory" { Some(Self::Memory) } else { url(text).map(|url| Self::at(Some(url))) }
    }

    fn at(url: Option<String>) -> Self {
        let servers = Servers::One(url);
        Self::Server(ServerConfig {
            servers,
            username: None,
            password: None,
            waits_for_replicas: true,
            max_size: DEFAULT_MAX_SIZE,
        })
    }

    /// `line` is that of the table.
    fn read_table(store: &mut TableReader<'_>, is_written: bool, line: LineNumber) -> Self {
        let forms: Vec<_> =
            ["sentinels", "cluster", "url", "file"].into_iter().filter(|form| store.has(form)).collect();
        if is_written && forms.len() != 1 {
            store.report(
                line,
                "`store` is not valid",
                "give it one of `file`, `url`, `cluster` and `sentinels`",
            );
            // Which of its other keys are valid depends on that.
            store.all_members();
        }
        let servers = match forms.first().copied() {
            Some("sentinels") => Servers::read_sentinels(store, line),
            Some("cluster") => Servers::Cluster(redis_urls(store, "cluster")),
            Some("url") => {
                Servers::One(store.key("url").shown_as(show_store).filled(URL_FORM, url).optional())
            }
            _ => {
                let default = store.state.folder.join(DEFAULT_FILE);
                return Self::File { path: store.key("file").path().or(default), max_size: max_size(store) };
            }
        };
        let is_redis = servers.urls().iter().any(|url| redis_url(url).is_some());
        Self::Server(ServerConfig {
            username: store.key("username").filled("text in quotes", text).optional(),
            password: store.key("password").hidden().filled("text in quotes", text).optional(),
            waits_for_replicas: store.key("wait_for_replicas").flag().or(true),
            max_size: if is_redis || !store.has("url") { DEFAULT_MAX_SIZE } else { max_size(store) },
            servers,
        })
    }
}

impl ServerConfig {
    /// `None` for Redis.
    pub(crate) fn postgres_url(&self) -> Option<&str> {
        self.servers.urls().first().map(String::as_str).filter(|url| has_scheme(url, &POSTGRES_SCHEMES))
    }

    /// Reports what a shared store needs, and the program or the deployment lacks.
    fn check_needs(&self, table: &mut TableReader<'_>) {
        let (name, feature, is_built) = match self.postgres_url() {
            _ if self.servers == Servers::One(None) => return,
            Some(_) => ("Postgres", "postgres", cfg!(feature = "postgres")),
            None => ("Redis", "redis", cfg!(feature = "redis")),
        };
        let line = table.line("store");
        if !is_built {
            let fix = format!("enable the feature `{feature}` of mcp-runtime");
            table.report(line, format_args!("this program was built without {name}"), fix);
        }
        if !table.has("secret") {
            let fix = "add `secret = \"${MCP_SECRET}\"`, the same on every replica";
            table.report(line, "replicas that share a store need a shared `secret`", fix);
        }
    }
}

impl Servers {
    /// Without those that wait for a variable.
    pub(crate) fn urls(&self) -> &[String] {
        match self {
            Self::One(url) => url.as_slice(),
            Self::Cluster(urls) | Self::Sentinel { sentinels: urls, .. } => urls,
        }
    }

    fn read_sentinels(store: &mut TableReader<'_>, line: LineNumber) -> Self {
        if !store.has("group") {
            store.report(
                line,
                "`store` has no `group`",
                "add the name under which the sentinels watch the primary",
            );
        }
        let number = |value: &Value| value.as_u64()?.try_into().ok();
        Self::Sentinel {
            sentinels: redis_urls(store, "sentinels"),
            password: store.key("sentinel_password").hidden().filled("text in quotes", text).optional(),
            group: store.key("group").filled("text in quotes", text).optional().unwrap_or_default(),
            database: store.key("database").scalar("a number, from 0", number).or(0),
        }
    }
}

impl ConfigValue for StoreConfig {
    fn written(&self) -> Value {
        match self {
            Self::Memory => "memory".into(),
            Self::Server(ServerConfig { servers: Servers::One(url), .. }) => url.written(),
            // These are tables, whose keys are recorded one by one.
            Self::File { .. } | Self::Server(_) => Value::Null,
        }
    }
}

fn max_size(store: &mut TableReader<'_>) -> u64 {
    let form = "a size with its unit, from \"1MiB\" to \"1TiB\", such as \"2GiB\"";
    let size =
        |value: &Value| byte_size(value).filter(|size| (ByteSize::mib(1)..=ByteSize::tib(1)).contains(size));
    store.key("max_size").scalar(form, size).or(ByteSize(DEFAULT_MAX_SIZE)).0
}

fn redis_urls<'a>(store: &mut TableReader<'a>, key: &'a str) -> Vec<String> {
    if let Some(empty) = store.get(key).filter(|node| node.as_array().is_some_and(<[_]>::is_empty)) {
        store.report(empty.line, format_args!("`store.{key}` is empty"), "add the URL of at least one");
    }
    store.key(key).shown_as(show_store).list(REDIS_URL_FORM, redis_url).optional().unwrap_or_default()
}

#[expect(clippy::unnecessary_wraps, reason = "it is a parser that takes any text")]
fn text(text: &str) -> Option<String> {
    Some(text.to_owned())
}

fn url(text: &str) -> Option<String> {
    redis_url(text).or_else(|| has_scheme(text, &POSTGRES_SCHEMES).then(|| text.to_owned()))
}

fn redis_url(text: &str) -> Option<String> {
    has_scheme(text, &REDIS_SCHEMES).then(|| text.to_owned())
}

fn has_scheme(url: &str, schemes: &[&str]) -> bool {
    schemes.iter().any(|scheme| url.starts_with(scheme))
}

fn show_store(store: &Value) -> Value {
    match store {
        Value::String(url) if url != "memory" => without_credentials(url).into(),
        Value::Array(urls) => urls.iter().map(show_store).collect(),
        _ => store.clone(),
    }
}

/// Hides what stands before the host of a URL, and its query, since a password may be in either.
fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return HIDDEN.to_owned() };
    let (base, shown_query) = match rest.split_once('?') {
        // The `?` may be part of a password, and then nothing tells where the host starts.
        Some((_, query)) if query.contains('@') => return format!("{scheme}://{HIDDEN}"),
        Some((base, _)) => (base, format!("?{HIDDEN}")),
        None => (rest, String::new()),
    };
    match base.rsplit_once('@') {
        Some((_, host)) => format!("{scheme}://{HIDDEN}@{host}{shown_query}"),
        None => format!("{scheme}://{base}{shown_query}"),
    }
}
