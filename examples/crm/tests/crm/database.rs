use std::sync::Barrier;
use std::{fs, thread};

use crm::clients::Clients;
use crm::database::Database;
use mcp_runtime::PageRequest;
use rusqlite::Connection;
use serde_json::json;

use crate::fixture::{Crm, assert_has, caller};

/// Has eight threads insert a client each into a database that does not exist yet.
fn start_together(insert: impl Fn(&Crm, &str) + Sync) -> u64 {
    let crm = Crm::new();
    let barrier = Barrier::new(8);
    thread::scope(|scope| {
        for name in ["A", "B", "C", "D", "E", "F", "G", "H"] {
            scope.spawn(|| {
                barrier.wait();
                insert(&crm, name);
            });
        }
    });
    Clients::new(crm.database()).list(None, PageRequest::default()).unwrap().total
}

#[test]
fn connections_that_start_together_fill_it_once() {
    let total = start_together(|crm, name| {
        Clients::new(crm.database()).insert(name, None, None, &caller()).unwrap();
    });
    assert_eq!(total, 5 + 8);
}

#[test]
fn processes_that_start_together_fill_it_once() {
    let total = start_together(|crm, name| {
        crm.json(&["call", "sales", "clients_insert", &json!({"name": name}).to_string()]);
    });
    assert_eq!(total, 5 + 8);
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let crm = Crm::new();
    crm.database();
    Connection::open(crm.file()).unwrap().execute_batch("PRAGMA user_version = 3").unwrap();
    let before = fs::read(crm.file()).unwrap();
    let error = String::from_utf8(crm.run(&["call", "support", "clients_list"]).stderr).unwrap();
    assert_has(&error, "crm.sqlite: it has format 3, and this program reads format 2");
    assert_eq!(fs::read(crm.file()).unwrap(), before);
}

#[test]
fn other_files_are_refused() {
    let crm = Crm::new();
    let error = || Database::open(&crm.file()).err().unwrap().to_string();
    Connection::open(crm.file()).unwrap().execute_batch("CREATE TABLE recipes (name)").unwrap();
    assert_has(&error(), "it belongs to another program");
    fs::write(crm.file(), "These are notes, and no database.").unwrap();
    assert_has(&error(), "file is not a database");
}

#[test]
fn listing_tools_creates_no_file() {
    let crm = Crm::new();
    crm.json(&["tools", "backoffice"]);
    assert!(!crm.file().exists());
}
