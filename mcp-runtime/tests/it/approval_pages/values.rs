//! What the page shows of a request's values.

use serde_json::{Value, json};

use super::workshop::order;
use super::{Hosted, assert_page, id_in};
use crate::support::Served;

async fn page_of(keys: &str, change: impl FnOnce(&mut Value)) -> String {
    let (hosted, mut arguments) = (Hosted::workshop(keys).await, order());
    change(&mut arguments);
    hosted.page(&hosted.ask("order", arguments).await).await.body
}

#[tokio::test]
async fn nothing_is_cut() {
    let long = format!("{} the end", "word ".repeat(50_000));
    let notes: Value = (0..300).map(|number| (format!("key_{number}"), "a note")).collect();
    let page = page_of("", |order| (order["customer"], order["notes"]) = (long.clone().into(), notes)).await;
    assert!(page.contains(&long) && page.contains("key_299") && !page.contains("more character"));
}

#[tokio::test]
async fn white_space_that_nobody_would_see_is_named() {
    for (customer, note) in [(" \n ", "(only white space)"), ("Ann\n", "(and a line break)")] {
        assert!(page_of("", |order| order["customer"] = customer.into()).await.contains(note));
        assert!(!page_of("", |_| {}).await.contains(note));
    }
}

#[tokio::test]
async fn a_table_does_not_multiply_what_the_agent_has_sent() {
    let keys = "apis = ['Probe']\nauth = 'host'\nstore = 'memory'\napprovals.scope = 'approve'\n\
        tools.'Probe.echo'.confirm = 'Echo?'";
    let hosted = Hosted(Served::new(&fixture::app(), keys).await);
    let wide: Value = (0..20).map(|column| (format!("column_{column}"), 1)).collect();
    for first in [json!({ "k".repeat(20_000): 1 }), wide] {
        let rows: Value = [first].into_iter().chain(vec![json!({}); 3000]).collect();
        let page = hosted.page(&hosted.ask("echo", json!({ "value": rows })).await).await;
        assert!(page.status == 200 && page.body.len() < 300_000, "{}", page.body.len());
    }
}

#[tokio::test]
async fn a_call_that_is_too_large_to_read_is_not_put_to_anybody() {
    let (hosted, mut arguments) = (Hosted::workshop("").await, order());
    arguments["lines"] = vec![arguments["lines"][0].clone(); 34_000].into();
    let refusal = hosted.call("order", arguments).await;
    assert!(refusal.starts_with("confirmation_required: ") && refusal.contains("too large"), "{refusal}");
}

#[tokio::test]
async fn an_argument_that_the_config_renames_keeps_its_description() {
    let rename =
        |order: &mut Value| order["buyer"] = order.as_object_mut().unwrap().remove("customer").unwrap();
    assert!(
        page_of("tools.'Workshop.order'.arguments.customer.name = 'buyer'", rename)
            .await
            .contains("Who gets the invoice.")
    );
}

#[tokio::test]
async fn a_name_is_shown_as_it_is_written() {
    let hosted = Hosted::workshop("").await;
    for name in ["👩\u{200d}💻 Labs", "علی\u{200c}رضا"] {
        for (tool, argument) in [("saw", "material"), ("build", "name")] {
            let page = hosted.page(&hosted.ask(tool, json!({ argument: name })).await).await.body;
            assert!(page.matches(name).count() == 2 && !page.contains("\\u{"), "{page}");
        }
    }
}

#[tokio::test]
async fn a_link_works_with_the_end_of_its_sentence() {
    let hosted = Hosted::workshop("").await;
    let path = hosted.ask("order", order()).await;
    for (end, up) in [("/", "../../"), (".", "../"), (").", "../")] {
        assert_page(
            &hosted.page(&format!("{path}{end}")).await,
            200,
            &format!("action=\"{up}approvals/{}\"", id_in(&path)),
        );
    }
}
