//! What clients are told of a tool.

use std::collections::BTreeMap;

use mcp_runtime::{App, mcp_api};
use serde_json::{Value, json};

use crate::support::{Served, folder};
use crate::types::Echo;

/// Every rule that some client has, at every depth.
fn assert_portable(schema: &Value, is_input: bool, tool: &str) {
    assert!(schema.as_object().is_some_and(|schema| !schema.is_empty()), "{tool}: {schema}");
    for keyword in ["$ref", "$defs", "$schema", "oneOf", "allOf", "const", "prefixItems", "x-decimal"] {
        assert_eq!(schema.get(keyword), None, "{tool}: {schema}");
    }
    assert!(!(schema["type"].is_array() || is_input && schema["type"] == "null"), "{tool}: {schema}");
    assert!(schema["type"] != "array" || schema["items"].is_object(), "{tool}: {schema}");
    assert!(
        schema["format"].as_str().is_none_or(|format| ["date", "uuid"].contains(&format)),
        "{tool}: {schema}"
    );
    let properties = schema["properties"].as_object().into_iter().flat_map(|all| all.values());
    let variants = schema["anyOf"].as_array().into_iter().flatten();
    for inner in
        properties.chain(variants).chain(schema.get("items")).chain(schema.get("additionalProperties"))
    {
        assert_portable(inner, is_input, tool);
    }
}

#[tokio::test]
async fn every_schema_is_portable() {
    for tool in Served::api(Echo).await.tools().await {
        for (key, schema) in
            ["inputSchema", "outputSchema"].into_iter().filter_map(|key| Some((key, tool.get(key)?)))
        {
            assert!(
                schema["type"] == "object"
                    && schema["properties"].is_object()
                    && schema.get("anyOf").is_none(),
                "{tool}"
            );
            assert_portable(schema, key == "inputSchema", &tool["name"].to_string());
            assert!(
                jsonschema::draft7::meta::is_valid(schema) && jsonschema::draft202012::meta::is_valid(schema),
                "{tool}"
            );
        }
    }
}

#[tokio::test]
async fn what_is_dropped_from_a_schema_is_said_in_words() {
    let (served, mut all) = (Served::api(Echo).await, Vec::new());
    for name in ["tags", "any", "tuple", "amount", "at", "status", "filter", "address", "spread", "nothing"] {
        let tool = served.listing(name).await;
        all.push(format!("{name}\n in: {}\nout: {}", tool["inputSchema"], tool["outputSchema"]));
    }
    insta::assert_snapshot!("portable", all.join("\n\n"));
}

#[tokio::test]
async fn full_schemas_are_as_schemars_writes_them() {
    let served = Served::new(&App::new("t", "0").api(Echo), "schemas = 'full'").await;
    let schema = &served.listing("filter").await["inputSchema"];
    assert_eq!(schema["properties"]["v"], json!({ "$ref": "#/$defs/Filter" }));
    assert_eq!(schema["$defs"]["Filter"]["properties"]["min"]["type"], json!(["integer", "null"]));
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Query {
    #[serde(rename = "$top")]
    top: u32,
}

struct Faulty;

#[mcp_api(include_in_mcp)]
impl Faulty {
    #[mcp_tool]
    fn search(queries: &[Query]) -> u32 {
        queries.iter().map(|query| query.top).sum()
    }

    #[mcp_tool]
    fn maps(#[mcp(flatten)] a: &BTreeMap<String, u8>, #[mcp(flatten)] b: &BTreeMap<String, u8>) -> bool {
        a == b
    }

    #[mcp_tool]
    fn long(#[mcp(length(max = 1e3))] text: &str) -> &str {
        text
    }

    #[mcp_tool(fields)]
    fn unpaged(#[mcp(pattern("("))] name: &str) -> &str {
        name
    }
}

#[tokio::test]
async fn what_clients_would_refuse_stops_the_start() {
    let folder = folder("[deployments.a]\napis = ['*']\nauth = 'none'");
    let error = App::new("t", "0")
        .api(Faulty)
        .load(folder.path().join("mcp.toml"), "a")
        .await
        .unwrap_err()
        .to_string();
    for expected in [
        "`queries.$top`",
        "`b` is a second flattened map",
        "the `length` of `text` is not a count",
        "`fields` is for a tool that returns a `Page`",
        "a constraint on its arguments is not valid",
    ] {
        assert!(error.contains(expected), "{error}");
    }
}
