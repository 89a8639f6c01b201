//! `listing = "search"`: finding tools, and calling them through the two proxy tools.

use mcp_runtime::testing::Client;
use mcp_runtime::{App, Ask, AskError, Caller, mcp_api};
use serde_json::{Value, json};

use crate::contracts::{diff, export};
use crate::process::{Running, run};
use crate::support::{Served, folder, message, text, tool_call};
use crate::writes::{ask, ask_as, call, runs};

const SEARCH: &str = "listing = 'search'";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Parcel {
    /// In kilograms.
    weight: u32,
}

struct Shop;

#[mcp_api(include_in_mcp)]
impl Shop {
    /// Sends the goods on their way.
    #[mcp_tool]
    fn ship_order(zone: u8, parcel: &Parcel, #[mcp(sensitive)] pin: Option<u32>) -> u32 {
        u32::from(zone) + parcel.weight + pin.unwrap_or_default()
    }

    /// 顧客の請求書を発行します。
    #[mcp_tool(read_only)]
    fn japanese() {}

    /// Показывает список заказов.
    #[mcp_tool(read_only)]
    fn russian() {}

    /// ค้นหาข้อมูลลูกค้า
    #[mcp_tool(read_only)]
    fn thai() {}

    /// 주문을 취소합니다.
    #[mcp_tool(read_only)]
    fn korean() {}

    /// Löscht Rechnungen.
    #[mcp_tool(read_only)]
    fn german() {}

    /// Asks before it pays.
    #[mcp_tool]
    async fn pay(#[mcp(inject)] ask: Ask) -> Result<u32, AskError> {
        let Parcel { weight } = ask.form("parcel", "How heavy?").await?;
        ask.confirm("pay", format!("Pay for {weight}?")).await?;
        Ok(weight)
    }
}

fn app() -> App {
    fixture::app().api(Shop)
}

async fn serve(keys: &str) -> Served {
    let apis = "apis = ['Notes', 'Jobs', 'Probe', 'Vault', 'Shop']";
    Served::new(&app(), &format!("{apis}\nauth = 'host'\nstore = 'memory'\n{SEARCH}\n{keys}")).await
}

fn names(tools: &Value) -> Vec<&str> {
    tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

async fn find_as(served: &Served, caller: Caller, query: &str) -> Value {
    let search = tool_call("find_tools", json!({ "query": query }));
    ask_as(served, caller, &search).await["result"]["structuredContent"]["tools"].take()
}

async fn inside(served: &Served, proxy: &str, name: &str, arguments: Value) -> Value {
    call(served, proxy, json!({ "name": name, "arguments": arguments })).await
}

#[tokio::test]
async fn three_tools_are_listed_and_those_that_always_are() {
    let list = async |served: &Served| {
        ask(served, &message("tools/list", json!({}))).await["result"]["tools"].take()
    };
    let tools = list(&serve("tool_names = 'qualified'\nidempotency = 'required'").await).await;
    insta::assert_snapshot!("listed", format!("{tools:#}"));

    // `whoami` needs a scope that this caller lacks.
    let tools = list(&serve("always_listed = ['Notes.add', 'Vault']").await).await;
    assert_eq!(names(&tools), ["find_tools", "call_read_tool", "call_write_tool", "add"]);

    // The one write is out of reach, so the proxy for writes does not exist.
    let served =
        Served::new(&app(), &format!("apis = ['Notes.list', 'Vault']\nauth = 'host'\n{SEARCH}")).await;
    assert_eq!(names(&list(&served).await), ["find_tools", "call_read_tool"]);
    let refused = ask(&served, &tool_call("call_write_tool", json!({ "name": "list" }))).await;
    assert!(refused["error"]["message"].as_str().unwrap().starts_with("unknown tool"), "{refused}");
}

#[tokio::test]
async fn names_descriptions_and_arguments_are_searched_in_any_script() {
    let served = serve("").await;
    for (query, tool) in [
        ("shipping orders", "ship_order"),
        ("How do I send GOODS?", "ship_order"),
        ("kilogram", "ship_order"),
        ("weight", "ship_order"),
        ("請求書", "japanese"),
        ("заказы", "russian"),
        ("ลูกค้า", "thai"),
        ("주문 취소", "korean"),
        ("rechnung loschen", "german"),
        ("create", "add"),
        ("each", "each"),
    ] {
        assert_eq!(names(&find_as(&served, Caller::new("bot"), query).await).first(), Some(&tool), "{query}");
    }
    assert_eq!(find_as(&served, Caller::new("bot"), "the zebra of (.*)").await, json!([]));

    let listed = Served::new(&app(), "apis = ['Shop']\nstore = 'memory'").await.listing("ship_order").await;
    let found = call(&served, "find_tools", json!({ "query": "ship_order notes", "limit": "1" })).await;
    let expected = json!({
        "name": "ship_order", "description": listed["description"], "read_only": false, "input_schema": listed["inputSchema"],
    });
    assert_eq!(found["structuredContent"], json!({ "tools": [expected] }));
    assert!(text(&found).find("zone") < text(&found).find("parcel"), "the arguments keep their order");

    let refusal = text(&call(&served, "find_tools", json!({ "query": "a".repeat(2001) })).await);
    assert!(refusal.starts_with("invalid_arguments") && refusal.contains("2000"), "{refusal}");
}

#[tokio::test]
async fn what_a_caller_may_not_use_is_neither_found_nor_called() {
    let served = serve("tools.'Shop.ship_order'.arguments.zone.value = 1").await;
    assert_eq!(find_as(&served, Caller::new("bot"), "whoami").await, json!([]));
    assert_eq!(
        names(&find_as(&served, Caller::new("bot").with_scopes(["vault"]), "whoami").await),
        ["whoami"]
    );
    assert_eq!(names(&find_as(&served, Caller::new("bot"), "zone").await), ["erase"]);
    for proxy in ["call_read_tool", "call_write_tool"] {
        let unknown = text(&inside(&served, proxy, "nothing", json!({})).await);
        assert!(unknown.contains("`find_tools` finds those"), "{unknown}");
        for hidden in ["whoami", "seal", "lock", "salaries", "call_write_tool"] {
            assert_eq!(
                text(&inside(&served, proxy, hidden, json!({})).await),
                unknown.replace("nothing", hidden)
            );
        }
    }
}

#[tokio::test]
async fn a_proxy_tool_gives_what_a_direct_call_gives() {
    let served = serve("ignore_arguments = ['trace']").await;
    for arguments in
        [json!({ "a": "6", "B": 3 }), json!("{\"a\":6,\"b\":3}"), json!({ "a": -1 }), json!(null)]
    {
        let direct = call(&served, "divide", arguments.clone()).await;
        for proxy in ["call_read_tool", "call_write_tool"] {
            let sent =
                json!({ "arguments": arguments, "name": "divide", "wait_for_previous": true, "trace": 1 });
            assert_eq!(call(&served, proxy, sent).await, direct);
        }
    }
    let served = Served::new(&app(), &format!("apis = ['Probe']\n{SEARCH}")).await;
    let exact = r#"{"name":"divide","arguments":{"a":18446744073709551615,"b":1}}"#;
    assert_eq!(text(&served.call_raw("call_read_tool", exact).await), r#"{"result":18446744073709551615}"#);
    for (depth, is_error) in [(63, false), (64, true)] {
        let deep = format!(
            r#"{{"name":"echo","arguments":{{"value":{}{}}}}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        );
        assert_eq!(served.call_raw("call_read_tool", &deep).await["isError"], is_error);
    }
}

#[tokio::test]
async fn a_wrong_proxy_call_runs_nothing() {
    let keys = format!("apis = ['Notes']\nignore_arguments = ['idempotency_key']\n{SEARCH}");
    let served = Served::new(&app(), &keys).await;
    for (proxy, sent, fault) in [
        ("call_read_tool", r#"{"name":"add","arguments":{"text":"a"}}"#, "call it with `call_write_tool`"),
        ("call_read_tool", r#"{"name":"create","arguments":{"text":"a"}}"#, "`add` changes data"),
        (
            "call_write_tool",
            r#"{"name":"add","arguments":{"text":"a"},"dry_run":true}"#,
            "go inside `arguments`",
        ),
        (
            "call_write_tool",
            r#"{"name":"list","n\u0061me":"add","arguments":{"text":"a"}}"#,
            "more than once",
        ),
        ("call_write_tool", r#"{"name":"add","arguments":{"text":"a"},"idempotency_key":"k"}"#, "go inside"),
        ("call_read_tool", r#""{\"name\":\"add\"}""#, "`add` changes data"),
        ("call_write_tool", r#"{"name":7}"#, "name: missing"),
        ("call_write_tool", "[]", "name: missing"),
    ] {
        let refusal = text(&served.call_raw(proxy, sent).await);
        assert!(refusal.starts_with("invalid_arguments") && refusal.contains(fault), "{refusal}");
    }
    assert_eq!(served.data("list", json!({})).await, json!({ "result": [] }));
}

#[tokio::test]
async fn confirmations_and_questions_work_through_a_proxy_tool() {
    let folder = folder(format!("[deployments.a]\napis = ['Jobs', 'Shop']\n{SEARCH}"));
    let client = Client::load(&app(), folder.path().join("mcp.toml"), "a").await.unwrap();
    assert_eq!(client.tool_names(), ["find_tools", "call_read_tool", "call_write_tool"]);
    let person = client.with_answer("parcel", json!({ "weight": 4 })).with_answer("pay", true);
    assert_eq!(person.call::<u32>("call_write_tool", json!({ "name": "pay" })).await, Ok(4));
    assert_eq!(person.questions(), ["How heavy?", "Pay for 4?"]);

    // A current client sends the same call again, with its answer.
    let served = serve("").await;
    let mut erase = tool_call("call_write_tool", json!({ "name": "erase", "arguments": { "what": "logs" } }));
    assert!(text(&ask(&served, &erase).await["result"]).starts_with("confirmation_required"));
    erase["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
    let asked = ask(&served, &erase).await["result"].take();
    let (key, question) = asked["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(question["params"]["message"], r#"Erase "logs" in {zone} 1?"#);
    assert_eq!(runs(&served).await, 0);
    erase["params"]["requestState"] = asked["requestState"].clone();
    erase["params"]["inputResponses"] =
        json!({ key: { "action": "accept", "content": { "approve": true } } });
    assert_eq!(text(&ask(&served, &erase).await["result"]), "logs in 1");
    assert_eq!(ask(&served, &erase).await["result"]["_meta"]["mcp-runtime/replayed"], true);
    assert_eq!(runs(&served).await, 1);
}

#[tokio::test(start_paused = true)]
async fn keys_and_polling_work_through_a_proxy_tool() {
    let served = serve("idempotency = 'optional'\npoll_after = '1s'").await;
    let keyed = json!({ "text": "a", "idempotency_key": "k" });
    assert_eq!(text(&inside(&served, "call_write_tool", "add", keyed.clone()).await), r#"{"result":1}"#);
    assert_eq!(call(&served, "add", keyed).await["_meta"]["mcp-runtime/replayed"], true);

    let running = text(&inside(&served, "call_write_tool", "work", json!({ "steps": 150 })).await);
    assert!(running.starts_with("still_running"), "{running}");
    let poll = json!({ "steps": 150, "poll_id": running.split('"').nth(3) });
    assert_eq!(text(&inside(&served, "call_write_tool", "work", poll).await), r#"{"result":1}"#);
    assert_eq!(runs(&served).await, 1);
}

#[tokio::test]
async fn progress_and_records_are_those_of_the_inner_tool() {
    let served = Served::new(
        &app(),
        &format!("apis = ['Probe', 'Shop']\nstore = 'memory'\naudit = 'audit.jsonl'\n{SEARCH}"),
    )
    .await;
    let mut count = tool_call("call_read_tool", json!({ "name": "count" }));
    count["params"]["_meta"]["progressToken"] = 1.into();
    let messages = served.post(&count, &[]).await.messages();
    assert_eq!(messages.iter().filter(|message| message["method"] == "notifications/progress").count(), 3);

    let secret = json!({ "zone": 1, "parcel": { "weight": 2 }, "pin": 987_654 });
    for (proxy, sent) in [
        ("call_write_tool", json!({ "name": "ship_order", "arguments": secret })),
        ("call_read_tool", json!({ "name": "ship_order", "arguments": secret })),
        ("call_write_tool", json!({ "name": "ship", "arguments": secret })),
        ("call_write_tool", json!({ "name": "ship_order", "pin": 987_654 })),
        ("find_tools", json!({ "query": "ship" })),
    ] {
        served.call(proxy, sent).await;
    }
    served.deployment.shutdown().await;
    let log = std::fs::read_to_string(served.folder.path().join("audit.jsonl")).unwrap();
    let lines = log.lines().map(|line| line.parse::<Value>().unwrap());
    assert_eq!(
        lines.map(|line| json!([line["tool"], line["outcome"], line["arguments"]["pin"]])).collect::<Value>(),
        json!([
            ["count", "ok", null],
            ["ship_order", "ok", "(hidden)"],
            ["ship_order", "refused", "(hidden)"],
            ["ship", "unknown_tool", null],
            ["call_write_tool", "refused", null],
            ["find_tools", "ok", null],
        ])
    );
}

#[test]
fn a_reload_turns_search_on_and_indexes_the_new_tools() {
    let folder = folder("[deployments.a]\napis = ['Notes']");
    let mut server = Running::new(folder.path(), &["stdio", "a"]);
    server.initialise(&json!({}));
    server.ask(&json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }));
    for (apis, found) in [("'Notes'", &[][..]), ("'Notes', 'Probe'", &["divide"])] {
        let next = folder.path().join("next.toml");
        std::fs::write(&next, format!("[deployments.a]\napis = [{apis}]\n{SEARCH}")).unwrap();
        std::fs::rename(next, folder.path().join("mcp.toml")).unwrap();
        assert_eq!(server.read()["method"], "notifications/tools/list_changed");
        let answer = server.ask(&tool_call("find_tools", json!({ "query": "dividing" })));
        assert_eq!(names(&answer["result"]["structuredContent"]["tools"]), found);
    }
}

#[test]
fn the_commands_know_of_search() {
    let config = |keys: &str| format!("[deployments.a]\napis = ['Notes']\n{keys}");
    let searched = config(&format!("{SEARCH}\nalways_listed = ['Notes.list']"));
    let mut said = Vec::new();
    for (config, command) in [
        (&searched, "check"),
        (&searched, "tools a"),
        (&config(""), "tools a --query adding"),
        (&config(""), "tools a --query zebra"),
        (&searched, r#"call a call_read_tool {"name":"list"}"#),
        (&config("always_listed = ['Notes']"), "check"),
        (&config(&format!("{SEARCH}\nalways_listed = ['Note']")), "check"),
        (&config(&format!("{SEARCH}\nconfirm = 'client'")), "check"),
        (&config(&format!("{SEARCH}\ntools.'Notes.list'.aliases = ['call_read_tool']")), "check"),
    ] {
        let ran = run(folder(config).path(), &command.split(' ').collect::<Vec<_>>());
        said.push(format!("{command}: exit {}\n{}{}", ran.code, ran.stdout, ran.stderr));
    }
    for (from, to) in [(&config(""), &searched), (&searched, &config("")), (&searched, &config(SEARCH))] {
        said.push(diff(export(from), to).stdout);
    }
    insta::assert_snapshot!("commands", said.join("\n"));
    let catalog: Value =
        run(folder(&searched).path(), &["catalog", "--format", "json"]).stdout.parse().unwrap();
    let marks =
        catalog["tools"].as_array().unwrap().iter().map(|tool| &tool["deployments"]["a"]["found_by_search"]);
    assert_eq!(json!(marks.collect::<Vec<_>>()), json!([true, true, null]));
}

#[tokio::test]
async fn a_deployments_bound_argument_does_not_reach_find_tools() {
    struct Archive;

    #[mcp_api(include_in_mcp)]
    impl Archive {
        /// Looks for letters.
        #[mcp_tool(read_only)]
        fn letters(query: String) -> String {
            query
        }
    }

    let keys = format!(
        "apis = ['Shop', 'Archive']\nauth = 'host'\nstore = 'memory'\n{SEARCH}\narguments.query.value = 'letters'"
    );
    let served = Served::new(&app().api(Archive), &keys).await;
    let found = find_as(&served, Caller::new("ann"), "sends the goods").await;
    assert_eq!(names(&found)[0], "ship_order");
}
