//! The `OpenAPI` document, as client generators need it.

use std::process::Command;

use serde_json::{Value, json};

use crate::process::finish;
use crate::support::{Served, folder};

fn document() -> Value {
    let folder = folder("[deployments.a]\napis = ['*']\nrest_path = '/api'");
    let mut command = Command::new(env!("CARGO_BIN_EXE_fixture-nursery"));
    let ran = finish(command.current_dir(folder.path()).env_remove("MCP_CONFIG").args(["openapi", "a"]));
    ran.stdout.parse().unwrap_or_else(|_| panic!("{ran:?}"))
}

fn result<'a>(document: &'a Value, verb: &str, path: &str) -> &'a Value {
    &document["paths"][path][verb]["responses"]["200"]["content"]["application/json"]["schema"]
}

fn body<'a>(document: &'a Value, path: &str) -> &'a Value {
    &document["paths"][path]["post"]["requestBody"]["content"]["application/json"]["schema"]
}

fn component(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

#[test]
fn free_json_is_the_empty_schema_in_every_place() {
    let document = document();
    for place in [
        "/Anything/properties/plain",
        "/Anything/properties/optional",
        "/Anything/properties/default",
        "/Anything/properties/list/items",
        "/Anything/properties/pair/prefixItems/1",
        "/Anything/properties/lists/additionalProperties/items",
        "/Event/oneOf/1/properties/detail",
        "/PlantInput/properties/notes",
    ] {
        assert_eq!(document["components"]["schemas"].pointer(place), Some(&json!({})), "{place}");
    }
    assert_eq!(result(&document, "post", "/echo"), &json!({}));
    assert_eq!(body(&document, "/echo")["properties"]["value"], json!({}));
}

#[test]
fn a_boolean_that_is_no_schema_stays() {
    let document = document();
    assert_eq!(body(&document, "/echo")["properties"]["whole"]["default"], true);
    assert_eq!(document["components"]["schemas"]["Bed"]["additionalProperties"], false);
}

#[test]
fn every_integer_has_a_format_that_generators_know() {
    let document = document();
    for (place, format) in [
        ("/Sizes/properties/byte", "int32"),
        ("/Sizes/properties/short", "int32"),
        ("/Sizes/properties/signed", "int32"),
        ("/Sizes/properties/unsigned", "int64"),
        ("/Sizes/properties/long", "int64"),
        ("/Sizes/properties/pointer", "int64"),
        ("/Sizes/properties/count", "int64"),
        ("/Sizes/properties/huge", "int64"),
        ("/Sizes/properties/each/items", "int64"),
        ("/Sizes/properties/by_name/additionalProperties", "int64"),
        ("/PlantPage/properties/total", "int64"),
    ] {
        assert_eq!(document["components"]["schemas"].pointer(place).unwrap()["format"], format, "{place}");
    }
    let id = &document["paths"]["/plants/{id}"]["get"]["parameters"][0]["schema"];
    assert_eq!((&id["format"], &id["minimum"]), (&json!("int64"), &json!(0)));
}

#[test]
fn a_struct_is_one_component_wherever_a_result_has_it() {
    let document = document();
    let schemas = &document["components"]["schemas"];
    assert_eq!(result(&document, "get", "/plants/{id}"), &component("Plant"));
    assert_eq!(result(&document, "post", "/plants"), &component("Plant"));
    assert_eq!(schemas["Plant"]["properties"]["parent"]["anyOf"][0], component("Plant"));
    assert_eq!(result(&document, "get", "/bed"), &component("Bed"));
    assert_eq!(result(&document, "get", "/beds")["items"], component("Bed"));
    let numbered = |name: &&String| name.ends_with(|last: char| last.is_ascii_digit());
    assert_eq!(schemas.as_object().unwrap().keys().find(numbered), None);
}

#[test]
fn a_page_is_named_after_its_items() {
    let document = document();
    for (path, page, item) in [
        ("/plants", "PlantPage", "Plant"),
        ("/feed", "PlantCursorPage", "Plant"),
        ("/labels", "PartialPlantPage", "PartialPlant"),
    ] {
        assert_eq!(result(&document, "get", path), &component(page));
        assert_eq!(document["components"]["schemas"][page]["properties"]["items"]["items"], component(item));
    }
}

#[test]
fn a_struct_that_is_read_otherwise_than_it_is_written_has_a_name_for_input() {
    let document = document();
    assert_eq!(body(&document, "/plants")["properties"]["plant"], component("PlantInput"));
    assert_eq!(body(&document, "/events")["properties"]["event"], component("Event"));
}

#[tokio::test]
async fn a_route_is_described_by_a_whole_sentence_and_by_no_other_routes_errors() {
    #[derive(Debug, thiserror::Error, mcp_runtime::McpError)]
    enum ShelfError {
        #[error("it is taken")]
        Conflict,
    }
    struct Shelf;
    #[mcp_runtime::mcp_api(include_in_mcp)]
    impl Shelf {
        /// Counts the pots, e.g. those of
        /// clay. Broken ones count too.
        #[mcp_tool(read_only)]
        fn count(is_taken: bool) -> Result<u8, ShelfError> {
            if is_taken { Err(ShelfError::Conflict) } else { Ok(1) }
        }
    }
    let served = Served::new(&mcp_runtime::App::new("shed", "1").api(Shelf), "rest_path = '/api'").await;
    let request = http::Request::get("/api/openapi.json").header("host", "localhost");
    let document = served.send(request.body(axum::body::Body::empty()).unwrap()).await.json();
    let route = &document["paths"]["/count"]["post"];
    assert_eq!(route["summary"], "Counts the pots, e.g. those of clay.");
    assert_eq!(route["responses"].get("409"), None);
    let about = "The deployment `test` of shed.\n\nIts own errors have the codes `conflict` (409).";
    assert_eq!(document["info"]["description"], about);
}
