//! The audit log and stderr are pipes, and their readers have paused.

use std::fs::File;
use std::process::{Command, Stdio};

use super::scene::Scene;
use super::stop::Stop;
use super::{Figures, Table, text_call};
use crate::process::output;
use crate::wire::{Client, Request};

pub(crate) fn run(table: &mut Table) {
    table.add("An audit pipe that is not read, and 1,000 calls", unread_audit_log(1000));
    // Their lines are more than the 8 MiB that may wait.
    table.add("The same, and 50,000 calls", unread_audit_log(50_000));
    table.add("A stderr that is not read, and 20,000 panics", unread_stderr());
}

fn unread_audit_log(calls: usize) -> anyhow::Result<Figures> {
    let setup = Scene::setup("audit = \"audit.pipe\"")?;
    let path = setup.folder.path().join("audit.pipe");
    output(Command::new("mkfifo").arg(&path))?;
    // Opening a pipe only to read it would wait for a writer.
    let _paused_reader = File::options().read(true).write(true).open(path)?;
    Scene::start(setup, Stdio::null())?.play(Stop::Waiting, |scene| {
        let client = Client::new(&scene.server);
        let read = Request::call("get_client", r#"{"client_id":7}"#);
        (0..calls).try_for_each(|_| scene.hog.expect(&client, &read, "Client 7"))?;
        scene.hog.expect(&client, &text_call("write", 1, 0), "unavailable")?;
        Ok("Reads served, writes `unavailable`".to_owned())
    })
}

fn unread_stderr() -> anyhow::Result<Figures> {
    Scene::start(Scene::setup("")?, Stdio::piped())?.play(Stop::Waiting, |scene| {
        let client = Client::new(&scene.server);
        let panic = Request::call("divide", r#"{"by":0}"#);
        (0..20_000).try_for_each(|_| scene.hog.expect(&client, &panic, "internal"))?;
        Ok("`internal`".to_owned())
    })
}
