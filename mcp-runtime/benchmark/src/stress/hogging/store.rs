//! Tasks and keyed writes, which keep their places and their results after their requests have ended.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::scene::{Caller, Scene};
use super::stop::Stop;
use super::{Figures, MEGABYTE, Table, text_call};
use crate::wire::{Client, Request};

const CONFIG: &str = "idempotency = \"optional\"";
/// The limit of the memory store, in MiB.
const CAPACITY: f64 = 128.0;
/// What the process may take beside the store, in MiB: its code, and the results that are on their way.
const BESIDE_THE_STORE: f64 = 48.0;
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) fn run(table: &mut Table) {
    table.add("One caller starts 1,024 tasks", long_tasks("task"));
    table.add("1,024 blocking tasks", long_tasks("blocking_task"));
    table.add("68 tasks with results of 1 MB", large_tasks(68));
    table.add("200 keyed writes with results of 1 MB", large_writes(200));
    table.add("200 running tasks, each of which ends with 1 MB", tasks_that_end_together(1));
    table.add("The same, from 10 callers", tasks_that_end_together(10));
}

fn long_tasks(tool: &str) -> anyhow::Result<Figures> {
    Scene::new(CONFIG)?.play(Stop::Waiting, |scene| {
        let client = Client::new(&scene.server);
        let call = text_call(tool, 1, 60_000).with_tasks();
        let mut started = 0;
        for _ in 0..1024 {
            let answer = scene.hog.send(&client, &call)?;
            let is_task = answer.contains("taskId");
            ensure!(is_task || answer.contains("busy"), "neither a task nor `busy`: {answer:.300}");
            started += usize::from(is_task);
        }
        check_room_for_another(scene)?;
        Ok(format!("{started} run, then `busy`"))
    })
}

/// Each task has ended before the next one starts.
fn large_tasks(count: usize) -> anyhow::Result<Figures> {
    Scene::new(CONFIG)?.play(Stop::Idle, |scene| {
        let client = Client::new(&scene.server);
        let call = text_call("task", MEGABYTE, 0).with_tasks();
        let mut kept = 0;
        for _ in 0..count {
            let answer = scene.hog.send(&client, &call)?;
            // A call whose task the store cannot take is answered with its result.
            if answer.len() < MEGABYTE {
                kept += usize::from(keeps_result(&scene.hog, &client, &task_id(&answer)?)?);
            }
        }
        check_room_for_another(scene)?;
        check_memory(scene)?;
        Ok(format!("{kept} results kept"))
    })
}

fn large_writes(count: usize) -> anyhow::Result<Figures> {
    Scene::new(CONFIG)?.play(Stop::Idle, |scene| {
        let client = Client::new(&scene.server);
        let mut kept = 0;
        for key in 0..count {
            let answer = scene.hog.send(&client, &keyed_write(key))?;
            ensure!(
                answer.len() > MEGABYTE || answer.contains("unavailable"),
                "a wrong answer: {answer:.300}"
            );
            kept += usize::from(scene.hog.send(&client, &keyed_write(key))?.len() > MEGABYTE);
        }
        check_room_for_another(scene)?;
        check_memory(scene)?;
        Ok(format!("{kept} results kept"))
    })
}

/// The store is nearly empty while the tasks start, so none is refused for want of room.
fn tasks_that_end_together(callers: usize) -> anyhow::Result<Figures> {
    Scene::new(CONFIG)?.play(Stop::Idle, |scene| {
        let client = Client::new(&scene.server);
        let call = text_call("task", MEGABYTE, 1000).with_tasks();
        let further = (1..callers).map(|number| scene.further_hog(number));
        let further = further.collect::<anyhow::Result<Vec<_>>>()?;
        let mut tasks = Vec::new();
        for caller in further.iter().chain([&scene.hog]).cycle().take(200) {
            tasks.push((caller, task_id(&caller.send(&client, &call)?)?));
        }
        let mut kept = 0;
        for (caller, id) in &tasks {
            kept += usize::from(keeps_result(caller, &client, id)?);
        }
        // Only a single caller is promised to leave room for a result of this size.
        if callers == 1 {
            check_room_for_another(scene)?;
        }
        check_memory(scene)?;
        Ok(format!("{kept} results kept"))
    })
}

/// The other caller can run both kinds of task and a keyed write, and their results of 1 MB are kept.
fn check_room_for_another(scene: &Scene) -> anyhow::Result<()> {
    let client = Client::new(&scene.server);
    for tool in ["task", "blocking_task"] {
        let id = task_id(&scene.other.send(&client, &text_call(tool, MEGABYTE, 0).with_tasks())?)?;
        ensure!(keeps_result(&scene.other, &client, &id)?, "the other caller's task has lost its result");
    }
    for attempt in ["write", "replay"] {
        let answer = scene.other.send(&client, &keyed_write(0))?;
        ensure!(answer.len() > MEGABYTE, "the other caller's {attempt} got {answer:.300}");
    }
    Ok(())
}

fn check_memory(scene: &Scene) -> anyhow::Result<()> {
    let peak = scene.server.peak_memory()?;
    ensure!(
        peak < CAPACITY + BESIDE_THE_STORE,
        "a store of {CAPACITY} MiB made the process take {peak:.0} MiB"
    );
    Ok(())
}

fn keyed_write(key: usize) -> Request {
    Request::call("write", json!({ "bytes": MEGABYTE, "ms": 0, "idempotency_key": format!("key-{key}") }))
}

fn task_id(answer: &str) -> anyhow::Result<String> {
    let id = answer.parse::<Value>()?["result"]["taskId"].as_str().map(str::to_owned);
    id.with_context(|| format!("expected a task, got {answer:.300}"))
}

/// Waits for the task to complete. It then has its result of 1 MB, or says that this was not kept.
fn keeps_result(caller: &Caller, client: &Client, id: &str) -> anyhow::Result<bool> {
    let get = Request::new("tasks/get", &format!(r#""taskId":"{id}","#)).with("Mcp-Name", id).with_tasks();
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        let answer = caller.send(client, &get)?;
        if answer.contains(r#""status":"completed""#) {
            let is_kept = answer.len() > MEGABYTE;
            ensure!(is_kept || answer.contains("result_not_sent"), "a wrong result: {answer:.300}");
            return Ok(is_kept);
        }
        ensure!(answer.contains(r#""status":"working""#), "a task has not completed: {answer:.300}");
        sleep(Duration::from_millis(5));
    }
    bail!("a task is still working after {PATIENCE:?}")
}
