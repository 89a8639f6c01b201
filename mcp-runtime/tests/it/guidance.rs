//! What tells a model, or an assistant's directory, what it is dealing with.

use axum::body::Body;
use http::Request;
use mcp_runtime::{App, CursorPage, CursorRequest, DryRun, Page, PageRequest, mcp_api};
use serde_json::{Value, json};

use crate::process::run;
use crate::support::{Served, folder, text};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Parcel {
    #[schemars(extend("exclusiveMinimum" = 0))]
    weight: f64,
}

struct Depot;

/// The policies on delivery.
#[mcp_api(include_in_mcp, prefix = "depot", open_world = false)]
impl Depot {
    /// Gives the rules.
    #[mcp_tool(read_only, title = "Rules")]
    fn rules(size: usize, #[mcp(inject)] page: PageRequest) -> Page<String> {
        Page::new(vec!["x".repeat(size); 20], 20, page)
    }

    /// Gives the log.
    #[mcp_tool(read_only)]
    fn log(size: usize, #[mcp(inject)] _page: &CursorRequest<u32>) -> CursorPage<String> {
        CursorPage::new(vec!["x".repeat(size); 20], false, |_| 1_u32)
    }

    /// Sends a parcel.
    #[mcp_tool(open_world, confirm = "Send it?")]
    fn send(parcel: &Parcel, #[mcp(inject)] _dry_run: DryRun) -> String {
        format!("sent {}", parcel.weight)
    }
}

struct Yard;

/// Things outside.
#[mcp_api(include_in_mcp)]
impl Yard {
    /// Sweeps the yard.
    #[mcp_tool]
    fn sweep(#[mcp(inject)] _dry_run: DryRun) {}

    /// Counts what is late.
    #[mcp_tool(destructive = false)]
    fn count(#[mcp(inject)] _dry_run: DryRun) -> u32 {
        3
    }
}

async fn serve(keys: &str) -> Served {
    Served::new(&App::new("depot", "1").api(Depot).api(Yard), &format!("store = 'memory'\n{keys}")).await
}

async fn get(served: &Served, path: &str) -> crate::support::Answer {
    served.send(Request::get(path).header("host", "localhost").body(Body::empty()).unwrap()).await
}

#[tokio::test]
async fn every_tool_has_all_three_hints() {
    let served = serve("").await;
    for (tool, hints) in [
        (
            "depot_rules",
            json!({ "title": "Rules", "readOnlyHint": true, "destructiveHint": false, "openWorldHint": false }),
        ),
        ("depot_send", json!({ "readOnlyHint": false, "destructiveHint": true, "openWorldHint": true })),
        ("count", json!({ "readOnlyHint": false, "destructiveHint": false, "openWorldHint": true })),
    ] {
        assert_eq!(served.listing(tool).await["annotations"], hints);
    }
}

#[tokio::test]
async fn a_listing_says_that_a_person_is_asked_and_has_an_exclusive_bound_in_words() {
    let served = serve("tools.'Yard.sweep'.confirm = 'Sweep?'").await;
    assert_eq!(
        served.listing("sweep").await["description"],
        "Sweeps the yard.\nCalling it asks a person to approve, unless it is a dry run."
    );
    let weight =
        served.listing("depot_send").await["inputSchema"]["properties"]["parcel"]["properties"]["weight"]
            .take();
    assert_eq!(weight, json!({ "type": "number", "description": "Above 0." }));
    assert!(
        served
            .failure("depot_send", json!({ "parcel": { "weight": 0 } }))
            .await
            .starts_with("invalid_arguments")
    );
}

#[tokio::test]
async fn a_dry_run_says_so_in_its_text_and_in_its_data() {
    let served = serve("rest_path = '/api'").await;
    for (tool, arguments, has_data) in [
        ("depot_send", json!({ "dry_run": true, "parcel": { "weight": 1 } }), true),
        ("count", json!({ "dry_run": true }), true),
        ("sweep", json!({ "dry_run": true }), false),
    ] {
        let result = served.call(tool, arguments).await;
        assert!(
            text(&result).contains("Nothing was changed") && !result.to_string().contains("Done"),
            "{result}"
        );
        assert_eq!(result["structuredContent"]["dry_run_notice"].is_string(), has_data);
        assert_eq!(
            served.listing(tool).await["outputSchema"]["properties"]["dry_run_notice"].is_object(),
            has_data
        );
    }
    assert_eq!(served.data("count", json!({})).await, json!({ "result": 3 }));
    let rest =
        Request::post("/api/count").header("host", "localhost").header("content-type", "application/json");
    assert_eq!(served.send(rest.body(r#"{"dry_run":true}"#.into()).unwrap()).await.body, "3");
}

#[tokio::test]
async fn the_instructions_say_which_tools_each_paragraph_is_about() {
    let found = serve("").await.request("server/discover", json!({})).await;
    let expected =
        "Depot (tools depot_*): The policies on delivery.\n\nYard (tools sweep, count): Things outside.";
    assert_eq!(found["result"]["instructions"], expected);
}

#[tokio::test]
async fn search_reads_an_apis_own_words_and_names_the_tools_when_it_finds_little() {
    let served = serve("listing = 'search'\ntools.'Yard.sweep'.scopes = ['broom']").await;
    let found = served.data("find_tools", json!({ "query": "policy on late delivery" })).await;
    assert!(
        found["tools"].to_string().contains("depot_rules") && found.get("weak_match").is_none(),
        "{found}"
    );
    for query in ["customers who pay late", "zzz"] {
        let found = served.data("find_tools", json!({ "query": query })).await;
        let overview = found["weak_match"].as_str().unwrap();
        assert!(overview.ends_with("\nDepot: depot_rules, depot_log, depot_send\nYard: count"), "{overview}");
    }
}

#[tokio::test]
async fn an_agents_page_is_cut_at_64_kib_but_never_below_one_item() {
    for (keys, size, items) in [("", 10_000, 6), ("", 100_000, 1), ("max_result_size = '1MiB'", 10_000, 20)] {
        for tool in ["depot_rules", "depot_log"] {
            let page = serve(keys).await.data(tool, json!({ "size": size })).await;
            assert_eq!(
                (page["items"].as_array().unwrap().len(), &page["has_more"]),
                (items, &json!(items < 20))
            );
        }
    }
    let rest = Request::post("/api/depot_rules")
        .header("host", "localhost")
        .header("content-type", "application/json");
    let page = serve("rest_path = '/api'").await.send(rest.body(r#"{"size":10000}"#.into()).unwrap()).await;
    assert_eq!(page.json()["has_more"], false);
}

#[tokio::test]
async fn a_page_is_not_cut_early_where_the_agent_could_not_go_on_after_the_cut() {
    struct Shelf;
    #[mcp_api(include_in_mcp)]
    impl Shelf {
        #[mcp_tool(read_only)]
        fn own_paging() -> Page<String> {
            Page::new(vec!["x".repeat(10_000); 20], 20, PageRequest::default())
        }

        #[mcp_tool(read_only)]
        fn filtered(#[mcp(inject)] page: PageRequest) -> Page<String> {
            let mut page = Page::new(vec!["x".repeat(10_000); 50], 100, page);
            page.items.truncate(20);
            page
        }
    }
    let served = Served::api(Shelf).await;
    for tool in ["own_paging", "filtered"] {
        assert_eq!(served.data(tool, json!({})).await["items"].as_array().unwrap().len(), 20);
    }
}

#[tokio::test]
async fn a_directory_finds_the_icon_the_website_and_its_proof() {
    let keys = "icon = 'https://example.com/i.png'\nwebsite_url = '${UNSET_SITE:-https://example.com/}'\nauth = 'host'\n\
        well_known.openai-apps-challenge = '<b>proof'";
    let proof = get(&serve(keys).await, "/.well-known/openai-apps-challenge").await;
    assert_eq!(
        (&*proof.body, &proof.headers["content-type"]),
        ("<b>proof", &"text/plain; charset=utf-8".parse().unwrap())
    );
    let found = serve(&keys.replace("'host'", "'none'")).await.request("server/discover", json!({})).await;
    let server: &Value = &found["result"]["_meta"]["io.modelcontextprotocol/serverInfo"];
    assert_eq!(server["icons"], json!([{ "src": "https://example.com/i.png" }]), "{found}");
    assert_eq!(server["websiteUrl"], "https://example.com/");
}

#[test]
fn a_directorys_keys_are_checked() {
    for key in [
        "icon = 'javascript:x'",
        "website_url = 'x'",
        "well_known.'../x' = 'a'",
        "well_known.oauth-protected-resource = 'a'",
    ] {
        let folder = folder(format!("[deployments.a]\napis = ['Notes']\n{key}"));
        assert!(run(folder.path(), &["check"]).stderr.starts_with("error: mcp.toml:3: "), "{key}");
    }
}
