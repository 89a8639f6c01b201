//! A database that a release wrote opens whole. `mcp-runtime/tests/e2e/releases/record` makes those in
//! `tests/released/`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crm::database::Database;
use rusqlite::Connection;
use rusqlite::types::Value as Cell;
use serde_json::{Value, json};

use crate::fixture::{Crm, assert_has, data};

/// For each release, its folder and a CRM on a copy of its database.
fn releases() -> Vec<(PathBuf, Crm)> {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released")).unwrap();
    let with_copy = |folder: PathBuf| {
        let crm = Crm::new();
        fs::copy(folder.join("crm.sqlite"), crm.file()).unwrap();
        (folder, crm)
    };
    let releases: Vec<_> = folders.map(|folder| with_copy(folder.unwrap().path())).collect();
    assert!(!releases.is_empty());
    releases
}

/// A query for each column of each table, those that no tool shows included.
fn column_queries(file: &Path) -> Vec<String> {
    let query = "SELECT format('SELECT \"%w\" FROM \"%w\" ORDER BY rowid', columns.name, tables.name)
                 FROM pragma_table_list AS tables, pragma_table_info(tables.name) AS columns
                 WHERE tables.type IN ('table', 'virtual') AND tables.name NOT LIKE 'sqlite%'";
    let db = Connection::open(file).unwrap();
    db.prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn cells<'a>(file: &Path, queries: &'a [String]) -> BTreeMap<&'a str, Vec<Cell>> {
    let db = Connection::open(file).unwrap();
    let column = |query| -> Vec<Cell> {
        db.prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    queries.iter().map(|query| (query.as_str(), column(query))).collect()
}

#[test]
fn opening_it_keeps_every_cell() {
    for (_, crm) in releases() {
        let queries = column_queries(&crm.file());
        let before = cells(&crm.file(), &queries);
        assert!(!before.is_empty() && before.values().all(|column| !column.is_empty()));
        crm.database();
        assert_eq!(cells(&crm.file(), &queries), before);
    }
}

#[tokio::test]
async fn tools_read_what_the_release_read() {
    for (folder, crm) in releases() {
        let client = crm.client("backoffice").await;
        let reads: Vec<Value> =
            serde_json::from_slice(&fs::read(folder.join("reads.json")).unwrap()).unwrap();
        assert!(!reads.is_empty());
        for read in reads {
            let tool = read["tool"].as_str().unwrap();
            assert_eq!(data(&client, tool, read["arguments"].clone()).await, read["data"], "{tool}");
        }
        let uploaded = client.content("attachments_download", json!({"attachment_id": 4})).await.unwrap();
        let expected = mcp_runtime::Content::file("crm://attachments/4", [0, 255, 16, 32], "application/pdf");
        assert_eq!(uploaded, [expected]);
    }
}

#[tokio::test]
async fn a_new_order_does_not_get_the_id_of_one_that_the_release_purged() {
    for (_, crm) in releases() {
        let lines = json!([{"product": "Tea", "quantity": 1, "unit_price_cents": 300}]);
        let client = crm.client("backoffice").await;
        assert_eq!(data(&client, "orders_place", json!({"client_id": 6, "lines": lines})).await["id"], 10);
    }
}

/// The format, and the statement that made each table and index.
fn layout(file: &Path) -> (u32, Vec<Option<String>>) {
    let db = Connection::open(file).unwrap();
    let mut select = db.prepare("SELECT sql FROM sqlite_schema ORDER BY name").unwrap();
    let statements = select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    (db.query_one("PRAGMA user_version", [], |row| row.get(0)).unwrap(), statements)
}

#[test]
fn once_it_is_migrated_it_is_laid_out_as_a_new_one_and_changes_no_more() {
    let new = Crm::new();
    new.database();
    for (_, crm) in releases() {
        crm.database();
        assert_eq!(layout(&crm.file()), layout(&new.file()));
        let migrated = fs::read(crm.file()).unwrap();
        crm.database();
        assert!(fs::read(crm.file()).unwrap() == migrated);
    }
}

#[test]
fn a_migration_that_fails_leaves_it_as_it_was() {
    let crm = Crm::new();
    fs::copy("tests/released/0.1.0/crm.sqlite", crm.file()).unwrap();
    Connection::open(crm.file()).unwrap().execute_batch("CREATE TABLE refunds (note)").unwrap();
    let before = fs::read(crm.file()).unwrap();
    assert_has(&Database::open(&crm.file()).err().unwrap().to_string(), "table refunds already exists");
    assert!(fs::read(crm.file()).unwrap() == before);
}

#[tokio::test]
async fn an_order_that_the_release_shipped_can_be_refunded() {
    for (_, crm) in releases() {
        let client = crm.client("backoffice").await;
        let client =
            client.with_answer("payout", json!({"destination": "credit"})).with_answer("refund", true);
        assert_eq!(data(&client, "refunds_issue", json!({"order_id": 1})).await["amount_cents"], 26000);
    }
}
