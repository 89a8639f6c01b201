use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use mcp_runtime::{
    Call, Caller, Cancellation, DryRun, Extension, FromCall, IdempotencyKey, PageRequest, Progress,
    ToolError, mcp_api,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::serve;

/// Not `Serialize`, which a default must not need.
#[derive(Default, Deserialize, JsonSchema)]
struct Filter {}

struct Tenant;

impl FromCall for Tenant {
    async fn from_call(_: &Call) -> Result<Self, ToolError> {
        Ok(Self)
    }
}

type MaybeId = Option<u32>;

const CITY: &str = "Oslo";
const MOST: u32 = 9;

struct Params;

#[mcp_api(include_in_mcp)]
#[allow(clippy::ptr_arg, clippy::ref_option)]
impl Params {
    #[mcp_tool]
    fn owned(&self, _a: Filter, _b: (u8, String), _c: BTreeMap<String, u8>, _d: MaybeId, r#type: String) {
        drop(r#type);
    }

    #[mcp_tool]
    async fn borrowed(&self, _a: &str, _b: &[Filter], _c: &Filter, _d: &Path, _e: &String, _f: &Option<u8>) {}

    #[mcp_tool]
    fn optional(&self, _a: Option<&str>, _b: Option<&[u8]>, _c: Option<&Filter>, _d: Option<Filter>) {}

    #[mcp_tool]
    async fn lifetimes<'a>(&'a self, a: &'a str, _b: Option<&'a str>, _c: Cow<'a, str>) -> &'a str {
        a
    }

    #[mcp_tool]
    fn text_defaults(
        #[mcp(default = "a")] _a: &str,
        #[mcp(default = "a")] _b: Option<String>,
        #[mcp(default = CITY)] _c: String,
        #[mcp(default = Some("a"))] _d: Option<&str>,
        #[mcp(default = CITY.to_lowercase())] _e: String,
        #[mcp(default = "a")] _f: &Path,
    ) {
    }

    #[mcp_tool]
    fn other_defaults(
        #[mcp(default = MOST)] _a: u32,
        #[mcp(default = None)] _b: Option<u8>,
        #[mcp(default = Filter::default())] _c: &Filter,
        #[mcp(default = &[1, 2])] _d: &[u8],
        #[mcp(default = vec![1])] _e: Vec<u64>,
        #[mcp(default = -0.5)] _f: f32,
        #[mcp(default = Some(1))] _g: MaybeId,
    ) {
    }

    #[mcp_tool]
    fn rules(
        /// How many.
        #[mcp(range(min = 1, max = MOST), example = 2, example = 3)]
        _a: u32,
        #[mcp(range(min = -5, max = 10_000_000_000))] _b: i64,
        #[mcp(length(min = 1, max = 80), pattern(r"^\w+$"), rename = "name", sensitive)] _c: &str,
        #[mcp(length(equal = 2), example = ["a", "b"])] _d: &[String],
        #[mcp(flatten)] _e: &Filter,
    ) {
    }

    #[mcp_tool]
    async fn built_in(
        #[mcp(inject)] _a: &Caller,
        #[mcp(inject)] _b: Progress,
        #[mcp(inject)] _c: Cancellation,
        #[mcp(inject)] _d: DryRun,
        #[mcp(inject)] _e: IdempotencyKey,
        #[mcp(inject)] _f: PageRequest,
    ) {
    }

    #[mcp_tool]
    fn injected(#[mcp(inject)] _: Tenant, #[mcp(inject)] Extension(_id): Extension<u32>) {}
}

#[test]
fn every_parameter_is_described() {
    let counts: Vec<_> = serve(Params)[0].tools.iter().map(|tool| tool.params.len()).collect();
    assert_eq!(counts, [5, 6, 4, 3, 6, 7, 5, 6, 2]);
}
