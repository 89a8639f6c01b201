//! Calls a tool of each kind of block, parameter, result and error.

use std::io;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use mcp_runtime::{App, Call, Content, DryRun, Extension, FromCall, McpError, ToolError, blocks, mcp_api};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Served, folder, text, tool_call};

struct Counter<N>(N);

#[mcp_api(include_in_mcp, prefix = "counter")]
impl<N: Copy + Serialize + JsonSchema> Counter<N> {
    /// Reads the counter.
    ///
    ///   Indented.
    #[mcp_tool(read_only)]
    async fn read(&self) -> N {
        std::future::ready(self.0).await
    }

    /// Not this.
    #[mcp_tool(description = "Moves nothing.", aliases = ["shift"])]
    fn r#move() -> bool {
        true
    }
}

#[mcp_api(include_in_mcp, name = "Admin")]
impl Counter<u8> {
    #[mcp_tool(name = "double")]
    fn twice(&self) -> u8 {
        self.0 * 2
    }
}

#[tokio::test]
async fn inherent_blocks() {
    let served = Served::api(blocks!(Counter(4_u8), "Counter", "Admin")).await;
    for (name, description) in [
        ("counter_read", "Reads the counter.\n\n  Indented."),
        ("counter_move", "Moves nothing."),
        ("double", "twice"),
    ] {
        assert_eq!(served.listing(name).await["description"], description);
    }
    assert_eq!(served.data("counter_read", json!({})).await, json!({ "result": 4 }));
    assert_eq!(served.data("shift", json!({})).await, json!({ "result": true }));
    assert_eq!(served.data("double", json!({})).await, json!({ "result": 8 }));
}

#[mcp_api(include_in_mcp)]
#[async_trait]
trait Greeter: Send + Sync {
    #[mcp_tool]
    async fn greet(&self, name: &str) -> String;
}

struct English;

#[async_trait]
#[mcp_api(include_in_mcp)]
impl Greeter for English {
    #[mcp_tool]
    async fn greet(&self, name: &str) -> String {
        format!("Hello, {name}")
    }
}

trait Named: Send + Sync {
    fn hail(&self, name: &str) -> String;
}

#[mcp_api(include_in_mcp)]
impl Named for String {
    #[mcp_tool(name = "greet")]
    fn hail(&self, name: &str) -> String {
        format!("{self}, {name}")
    }
}

#[mcp_api(include_in_mcp)]
impl dyn Named {
    #[mcp_tool]
    fn greet(&self, name: &str) -> String {
        self.hail(name) + "!"
    }
}

#[tokio::test]
async fn traits_and_trait_objects() {
    for (served, greeting) in [
        (Served::api(English).await, "Hello, Ada"),
        (Served::api(Arc::new(English) as Arc<dyn Greeter>).await, "Hello, Ada"),
        (Served::api("Hei".to_owned()).await, "Hei, Ada"),
        (Served::api(Arc::new("Hei".to_owned()) as Arc<dyn Named>).await, "Hei, Ada!"),
    ] {
        assert_eq!(served.data("greet", json!({ "name": "Ada" })).await, json!({ "result": greeting }));
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Address {
    city: String,
}

struct Method(String);

impl FromCall for Method {
    async fn from_call(call: &Call) -> Result<Self, ToolError> {
        Ok(Self(call.method().to_owned()))
    }
}

type MaybeId = Option<u32>;

struct Params;

#[mcp_api(include_in_mcp)]
impl Params {
    #[mcp_tool]
    fn borrowed(text: &str, ids: &[u8], to: &Address, file: &Path) -> Value {
        json!({ "got": [text, ids, to, file] })
    }

    #[mcp_tool]
    fn optional(text: Option<&str>, ids: Option<&[u8]>, to: Option<&Address>, id: MaybeId) -> Value {
        json!({ "got": [text, ids, to, id] })
    }

    #[mcp_tool(outputs(r#type, count))]
    fn keyed(
        /// The kind of thing.
        #[mcp(default = "box", length(max = 5), pattern("^[a-z]+$"), example = "bag")]
        r#type: &str,
        #[mcp(rename = "howMany", default = 2, range(min = 1, max = 9))] count: u32,
    ) -> (&str, u32) {
        (r#type, count)
    }

    #[mcp_tool(outputs(method, city, preview))]
    fn mixed(
        #[mcp(inject)] Method(method): Method,
        #[mcp(flatten)] to: Address,
        #[mcp(inject)] dry_run: DryRun,
    ) -> (String, String, bool) {
        (method, to.city, dry_run.is_requested())
    }
}

#[tokio::test]
async fn borrowed_and_optional_parameters() {
    let served = Served::api(Params).await;
    let got = async |tool, arguments| served.data(tool, arguments).await["result"]["got"].clone();
    let to = json!({ "city": "Oslo" });
    let all = json!({ "text": "a", "ids": [1], "to": to, "file": "a/b" });
    assert_eq!(got("borrowed", all).await, json!(["a", [1], to, "a/b"]));
    let all = json!({ "text": "a", "ids": [1], "to": to, "id": 7 });
    assert_eq!(got("optional", all).await, json!(["a", [1], to, 7]));
    assert_eq!(got("optional", json!({})).await, json!([null, null, null, null]));
}

#[tokio::test]
async fn parameter_keys() {
    let served = Served::api(Params).await;
    let kind = &served.listing("keyed").await["inputSchema"]["properties"]["type"];
    assert!(kind["description"].as_str().unwrap().starts_with("The kind of thing."), "{kind}");
    assert_eq!(kind["default"], "box");
    assert_eq!(served.data("keyed", json!({})).await, json!({ "type": "box", "count": 2 }));
    let given = json!({ "type": "bag", "howMany": 9 });
    assert_eq!(served.data("keyed", given).await, json!({ "type": "bag", "count": 9 }));
    for (key, value) in [("type", json!("basket")), ("type", json!("B")), ("howMany", json!(0))] {
        let refusal = served.failure("keyed", json!({ key: value })).await;
        assert!(refusal.contains(key), "{refusal}");
    }
}

#[tokio::test]
async fn flattened_and_injected_parameters() {
    let result = Served::api(Params).await.data("mixed", json!({ "city": "Oslo", "dry_run": true })).await;
    assert_eq!(
        json!([result["method"], result["city"], result["preview"]]),
        json!(["Params.mixed", "Oslo", true])
    );
}

/// Shaped like rmcp's wrapper of the same name.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct Parameters<T>(T);

#[derive(Clone, Copy, Deserialize, JsonSchema)]
struct Parcel {
    grams: u32,
    fragile: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Unread {}

struct Patterns;

#[mcp_api(include_in_mcp)]
impl Patterns {
    #[mcp_tool]
    fn wrapped(#[mcp(flatten)] Parameters(Address { city }): Parameters<Address>) -> String {
        city
    }

    #[mcp_tool]
    fn several(
        #[mcp(flatten)] Address { city: to }: &Address,
        #[mcp(flatten, sensitive)] whole @ Parcel { grams, .. }: Parcel,
        #[mcp(flatten)] _: Unread,
        copies: u32,
    ) -> String {
        format!("{copies} of {grams} g to {to}, {:?}", whole.fragile)
    }
}

#[async_trait]
trait Shipping {
    async fn ship(&self, to: Parameters<Address>, parcel: &Parcel, rest: Unread) -> String;
}

/// The same impl, with its two attributes in either order.
macro_rules! shipping {
    ($api:ident, #[$outer:meta] #[$inner:meta]) => {
        struct $api;

        #[$outer]
        #[$inner]
        impl Shipping for $api {
            #[mcp_tool]
            async fn ship(
                &self,
                #[mcp(flatten)] Parameters(Address { mut city }): Parameters<Address>,
                #[mcp(flatten)] &Parcel { grams, .. }: &Parcel,
                #[mcp(flatten)] _: Unread,
            ) -> String {
                city.make_ascii_uppercase();
                format!("{grams} g to {city}")
            }
        }
    };
}

shipping!(OursFirst, #[mcp_api(include_in_mcp)] #[async_trait]);
shipping!(OursLast, #[async_trait] #[mcp_api(include_in_mcp)]);

#[tokio::test]
async fn a_flattened_parameter_can_be_any_pattern() {
    let served = Served::api(Patterns).await;
    assert_eq!(served.data("wrapped", json!({ "city": "Oslo" })).await["result"], "Oslo");
    let all = json!({ "city": "Oslo", "grams": 5, "fragile": true, "copies": 2 });
    assert_eq!(served.data("several", all).await["result"], "2 of 5 g to Oslo, Some(true)");

    for served in [Served::api(OursFirst).await, Served::api(OursLast).await] {
        let listing = served.listing("ship").await;
        let mut arguments: Vec<_> =
            listing["inputSchema"]["properties"].as_object().unwrap().keys().collect();
        arguments.sort();
        assert_eq!(arguments, ["city", "fragile", "grams"]);
        assert_eq!(served.data("ship", json!({ "city": "Oslo", "grams": 5 })).await["result"], "5 g to OSLO");
    }
}

#[tokio::test]
async fn start_up_names_a_pattern_by_its_type() {
    struct Wrong;

    #[mcp_api(include_in_mcp)]
    impl Wrong {
        #[mcp_tool]
        fn double(#[mcp(flatten)] Parameters(number): Parameters<u32>) -> u32 {
            number * 2
        }
    }

    let folder = folder("[deployments.test]\napis = ['*']\nauth = 'none'");
    let loaded = App::new("test", "0").api(Wrong).load(folder.path().join("mcp.toml"), "test").await;
    let refusal = loaded.err().unwrap().to_string();
    assert!(refusal.contains("`Parameters<u32>` has no fields to flatten"), "{refusal}");
}

/// Follows each piece of advice that the compiler gives for a type that cannot be injected.
#[tokio::test]
async fn what_replaces_axums_extractors() {
    struct Headers(http::HeaderMap);

    impl FromCall for Headers {
        async fn from_call(call: &Call) -> Result<Self, ToolError> {
            Ok(Self(call.headers().clone()))
        }
    }

    struct Desk {
        state: &'static str,
    }

    #[mcp_api(include_in_mcp)]
    impl Desk {
        #[mcp_tool]
        fn greet(
            &self,
            #[mcp(inject)] Extension(user): Extension<String>,
            #[mcp(inject)] Headers(headers): Headers,
        ) -> String {
            format!("{} {user} {:?}", self.state, headers["accept-language"])
        }
    }

    let mut served = Served::api(Desk { state: "open" }).await;
    served.router = served.router.layer(axum::Extension("Ada".to_owned()));
    let answer = served.post(&tool_call("greet", json!({})), &[("accept-language", "nb")]).await;
    assert_eq!(text(&answer.result()), "open Ada \"nb\"");
}

#[tokio::test]
async fn headers_that_are_logged_do_not_show_the_credential() {
    struct Logged(String);

    impl FromCall for Logged {
        async fn from_call(call: &Call) -> Result<Self, ToolError> {
            Ok(Self(format!("{:?}", call.headers())))
        }
    }

    struct Desk;

    #[mcp_api(include_in_mcp)]
    impl Desk {
        #[mcp_tool]
        fn log(#[mcp(inject)] Logged(line): Logged) -> String {
            line
        }
    }

    let served = Served::api(Desk).await;
    let answer = served.post(&tool_call("log", json!({})), &[("authorization", "Bearer hunter2")]).await;
    let line = text(&answer.result());
    assert!(line.contains("authorization") && !line.contains("hunter2"), "{line}");
}

type Aliased<T> = Result<T, String>;

struct Results;

#[mcp_api(include_in_mcp)]
impl Results {
    #[mcp_tool]
    fn nothing() {}

    #[mcp_tool]
    fn content() -> Vec<Content> {
        vec![Content::text("a"), Content::text("b")]
    }

    #[mcp_tool]
    fn aliased(city: Option<String>) -> Aliased<Address> {
        Ok(Address { city: city.ok_or("name a city")? })
    }
}

#[tokio::test]
async fn results() {
    let served = Served::api(Results).await;
    for tool in ["nothing", "content"] {
        assert_eq!(served.listing(tool).await.get("outputSchema"), None);
        assert_eq!(served.data(tool, json!({})).await, Value::Null);
    }
    assert_eq!(served.call("content", json!({})).await["content"][1]["text"], "b");
    assert_eq!(served.data("aliased", json!({ "city": "Oslo" })).await, json!({ "city": "Oslo" }));
    assert_eq!(served.failure("aliased", json!({})).await, "name a city");
}

#[derive(Debug, thiserror::Error, McpError)]
enum Failure {
    #[error("no client has id {0}")]
    NotFound(u32),
    #[error("secret")]
    Disk(#[from] io::Error),
}

fn secret() -> io::Error {
    io::Error::other("secret")
}

/// The same tools, under different keys.
macro_rules! failing {
    ($api:ident $(, $key:meta)?) => {
        struct $api;

        #[mcp_api(include_in_mcp $(, $key)?)]
        impl $api {
            #[mcp_tool]
            fn shown() -> Result<(), Failure> {
                Err(Failure::NotFound(7))
            }

            #[mcp_tool]
            fn hidden() -> Result<(), Failure> {
                Err(secret().into())
            }

            #[mcp_tool]
            fn internal() -> Result<(), ToolError> {
                Err(ToolError::internal(secret()))
            }

            #[mcp_tool]
            fn text() -> Result<(), &'static str> {
                Err("try later")
            }

            #[mcp_tool]
            fn foreign() -> io::Result<()> {
                Err(secret())
            }

            #[mcp_tool(map_err = ToolError::shown)]
            fn own() -> anyhow::Result<()> {
                anyhow::bail!("mapped")
            }
        }
    };
}

failing!(Unmapped);
failing!(Shown, map_err = ToolError::shown);
failing!(Mapped, map_err = explain);

fn explain(error: io::Error) -> ToolError {
    ToolError::new("disk", error)
}

#[tokio::test]
async fn error_classes() {
    const HIDDEN: &str = "internal: the call failed, reference ";
    for (served, foreign) in [
        (Served::api(Unmapped).await, HIDDEN),
        (Served::api(Shown).await, "secret"),
        (Served::api(Mapped).await, "disk: secret"),
    ] {
        for (tool, expected) in [
            ("shown", "not_found: no client has id 7"),
            ("hidden", HIDDEN),
            ("internal", HIDDEN),
            ("text", "try later"),
            ("foreign", foreign),
            ("own", "mapped"),
        ] {
            let text = served.failure(tool, json!({})).await;
            assert!(text.starts_with(expected), "{tool}: {text}");
            assert_eq!(text.contains("secret"), expected.contains("secret"), "{tool}: {text}");
        }
    }
}
