//! `hide`: a property is in nothing that a deployment sends.

mod planted;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use mcp_runtime::testing::Client;
use mcp_runtime::{App, CursorPage, CursorRequest, DryRun, Page, PageRequest, ToolError, mcp_api};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::contracts::{diff, export};
use crate::process::run;
use crate::support::{Served, folder};

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Member {
    id: u32,
    email: String,
    api_key: Key,
    contact: Contact,
    total: u32,
}

#[derive(Serialize, JsonSchema)]
struct Key {
    digits: u32,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Contact {
    Email(String),
    Phone(String),
}

fn member(id: u32) -> Member {
    let email = format!("m{id}@example.com");
    let contact = if id == 1 { Contact::Email(email.clone()) } else { Contact::Phone("555".to_owned()) };
    Member { id, email, api_key: Key { digits: 4242 }, contact, total: 9 }
}

struct Club;

#[mcp_api(include_in_mcp)]
impl Club {
    /// One member.
    #[mcp_tool(read_only)]
    fn get() -> Member {
        member(1)
    }

    /// All members.
    #[mcp_tool(read_only, fields)]
    fn list(#[mcp(inject)] page: PageRequest) -> Page<Member> {
        Page::new(vec![member(1)], 1, page)
    }

    /// All members, by their emails.
    #[mcp_tool(read_only)]
    fn scroll(#[mcp(inject)] page: &CursorRequest<String>) -> CursorPage<Member> {
        let next = (1..=3).map(member).find(|member| page.after().is_none_or(|after| member.email > *after));
        let has_more = next.as_ref().is_some_and(|member| member.id < 3);
        CursorPage::new(next.into_iter().collect(), has_more, |member| member.email.clone())
    }

    /// Signs a member in.
    #[mcp_tool(outputs(id, token), hide = ["token"])]
    fn sign_in() -> (u32, String) {
        (1, "s3cret".to_owned())
    }

    /// Writes to a member.
    #[mcp_tool(confirm = "Write to {preview}?", preview)]
    fn write(#[mcp(inject)] dry_run: DryRun) -> Result<Member, ToolError> {
        match dry_run.approved_preview() {
            Some(approved) if approved["email"] != member(1).email => {
                Err("the email is not the approved one".into())
            }
            _ => Ok(member(1)),
        }
    }
}

fn club() -> App {
    App::new("club", "1.0.0").api(Club)
}

async fn client(app: &App, keys: &str) -> Result<Client, String> {
    let folder = folder(format!("[deployments.a]\napis = ['*']\n{keys}"));
    Client::load(app, folder.path().join("mcp.toml"), "a").await.map_err(|error| error.to_string())
}

#[tokio::test]
async fn a_result_still_fits_its_schema_which_names_nothing_hidden() {
    for schemas in ["portable", "full"] {
        let keys =
            format!("store = 'memory'\nschemas = '{schemas}'\nhide = ['email', 'api_key', 'phone', 'total']");
        let (client, served) = (client(&club(), &keys).await.unwrap(), Served::new(&club(), &keys).await);
        let shown = json!({ "id": 1, "contact": {} });
        assert_eq!(client.call::<Value>("get", json!({})).await.unwrap(), shown);
        let page: Value = client.call("list", json!({})).await.unwrap();
        assert_eq!((&page["items"][0], &page["total"]), (&shown, &json!(1)));
        for tool in ["get", "list"] {
            let listing = served.listing(tool).await.to_string();
            assert!(!["email", "apiKey", "digits"].iter().any(|word| listing.contains(word)), "{listing}");
        }
        assert!(
            served.failure("list", json!({ "fields": ["email"] })).await.starts_with("invalid_arguments")
        );
    }
}

#[tokio::test]
async fn the_items_of_a_set_may_differ_only_in_what_is_hidden() {
    #[derive(Serialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
    struct Seat {
        row: u8,
        holder: &'static str,
    }
    struct Hall;
    #[mcp_api(include_in_mcp)]
    impl Hall {
        /// The seats that are taken.
        #[mcp_tool(read_only, outputs(seats))]
        fn taken() -> BTreeSet<Seat> {
            ["ann", "bob"].map(|holder| Seat { row: 1, holder }).into()
        }
    }
    let app = App::new("hall", "1").api(Hall);
    let served = Served::new(&app, "store = 'memory'\nschemas = 'full'\n# hide").await;
    assert!(served.listing("taken").await.to_string().contains("uniqueItems"));
    served.reload("# hide", "hide = ['holder']").await;
    assert!(!served.listing("taken").await.to_string().contains("uniqueItems"));
    assert_eq!(served.data("taken", json!({})).await, json!({ "seats": [{ "row": 1 }, { "row": 1 }] }));
}

#[tokio::test]
async fn the_code_the_defaults_the_deployment_and_the_tool_add_up() {
    let folder = folder(
        "[defaults]\nhide = ['email']\ntools.'Club.get'.hide = ['id']\n[deployments.a]\napis = ['*']\nhide = ['total']\ntools.'Club.get'.hide = ['contact']",
    );
    let client = Client::load(&club(), folder.path().join("mcp.toml"), "a").await.unwrap();
    assert_eq!(
        client.call::<Value>("get", json!({})).await.unwrap(),
        json!({ "apiKey": { "digits": 4242 } })
    );
    assert_eq!(client.call::<Value>("sign_in", json!({})).await.unwrap(), json!({ "id": 1 }));
    assert!(client.call::<Value>("list", json!({})).await.unwrap()["items"][0].get("contact").is_some());
}

#[tokio::test]
async fn a_cursor_is_encrypted_and_only_the_servers_own_is_taken() {
    let served = Served::new(&club(), "store = 'memory'\n# hide").await;
    let plain = served.data("scroll", json!({})).await["next_cursor"].take();
    served.reload("# hide", "hide = ['email']").await;
    assert!(served.failure("scroll", json!({ "cursor": plain })).await.starts_with("invalid_arguments"));
    let (mut cursor, mut ids) = (Value::Null, Vec::new());
    for _ in 0..3 {
        let mut page = served.data("scroll", json!({ "cursor": cursor })).await;
        ids.push(page["items"][0]["id"].take());
        cursor = page["next_cursor"].take();
    }
    assert_eq!((json!(ids), cursor), (json!([1, 2, 3]), Value::Null));
}

#[tokio::test]
async fn replicas_with_one_secret_read_each_others_cursors() {
    let keys = format!("store = 'memory'\nhide = ['email']\nsecret = '{}'", "s".repeat(40));
    let (one, other) = (Served::new(&club(), &keys).await, Served::new(&club(), &keys).await);
    let cursor = one.data("scroll", json!({})).await["next_cursor"].take();
    assert_eq!(other.data("scroll", json!({ "cursor": cursor })).await["items"][0]["id"], 2);
}

#[tokio::test]
async fn a_person_sees_less_of_a_preview_than_the_method_gets_back() {
    let client = client(&club(), "hide = ['email']").await.unwrap().with_answers([true]);
    client.call::<Value>("write", json!({})).await.unwrap();
    let question = client.questions().concat();
    assert!(question.contains("4242") && !question.contains("example.com"), "{question}");
}

#[derive(Default)]
struct Till {
    cents: AtomicU32,
    opened: Arc<Notify>,
}

#[mcp_api(include_in_mcp)]
impl Till {
    /// Pays out more each time that it is tried, up to a limit.
    #[mcp_tool(confirm = "Pay?", preview, outputs(cents))]
    fn pay(&self, #[mcp(inject)] _dry_run: DryRun) -> u32 {
        self.cents.fetch_add(1, Ordering::SeqCst).min(1)
    }

    /// Waits until the till is opened.
    #[mcp_tool(read_only, outputs(cents))]
    async fn count(&self) -> u32 {
        self.opened.notified().await;
        7
    }
}

#[tokio::test]
async fn a_yes_covers_the_hidden_part_of_a_preview_too() {
    let app = App::new("till", "1").api(Till::default());
    let client = client(&app, "hide = ['cents']").await.unwrap().with_answers([true, true]);
    client.call::<Value>("pay", json!({})).await.unwrap();
    assert_eq!(client.questions().len(), 2);
}

#[tokio::test]
async fn a_read_that_outlasts_a_reload_hides_the_new_name() {
    let opened = Arc::new(Notify::new());
    let app = App::new("till", "1").api(Till { opened: opened.clone(), ..Till::default() });
    let served = Served::new(&app, "store = 'memory'\n# hide").await;
    let reload = async {
        served.reload("# hide", "hide = ['cents']").await;
        opened.notify_one();
    };
    assert_eq!(tokio::join!(served.data("count", json!({})), reload).0, json!({}));
}

#[tokio::test]
async fn a_name_that_hides_nothing_is_a_mistake() {
    for (keys, mistake) in [
        (
            "hide = ['emial']",
            "`emial` is hidden, but no result of deployment `a` has it; did you mean `email`?",
        ),
        (
            "tools.'Club.sign_in'.hide = ['email']",
            "`email` is hidden, but no result of `Club.sign_in` has it",
        ),
        ("hide = ['contact.email']", "is a path; write `email`"),
        ("hide = ['e*']", "a property's name"),
    ] {
        let error = client(&club(), keys).await.unwrap_err();
        assert!(error.contains(mistake), "{error}");
    }
}

#[tokio::test]
async fn a_map_may_have_any_name() {
    struct Labels;
    #[mcp_api(include_in_mcp)]
    impl Labels {
        /// The labels.
        #[mcp_tool(read_only)]
        fn labels() -> HashMap<&'static str, u32> {
            [("a", 1), ("b", 2)].into()
        }
    }
    let client = client(&App::new("labels", "1").api(Labels), "hide = ['a']").await.unwrap();
    assert_eq!(client.call::<Value>("labels", json!({})).await.unwrap(), json!({ "b": 2 }));

    // But beside a map, a likely typo is still refused, unless it is said of that tool.
    let both = club().api(Labels);
    let error = self::client(&both, "hide = ['emial']").await.unwrap_err();
    assert!(error.contains("`emial` is hidden, but deployment `a` has `email`"), "{error}");
    assert!(self::client(&both, "tools.'Labels.labels'.hide = ['emial']").await.is_ok());
}

#[test]
fn check_tells_of_an_argument_with_a_hidden_name_and_of_a_name_in_no_schema() {
    let folder = folder("[deployments.a]\napis = ['Notes', 'Probe']\nhide = ['text', 'txet']");
    let checked = run(folder.path(), &["check"]);
    let printed = checked.stdout + &checked.stderr;
    for words in ["hides `text`, and `Notes.add` has such an argument", "`txet` is hidden, but no schema"] {
        assert!(printed.contains(words), "{printed}");
    }
}

#[test]
fn a_property_that_is_shown_again_is_to_review() {
    let config = "[deployments.a]\napis = ['Probe']\n";
    let changes = diff(export(&format!("{config}hide = ['email']")), config).stdout;
    assert!(changes.contains("review: ") && changes.contains("`email` is no longer hidden"), "{changes}");
}
