//! An outage of one replica's store, which begins at each step of a call in turn.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use super::{Cluster, Replica, answering, bot, gist, in_no_time, request, without_forms, yes_or_no};
use crate::call::{Answer, Answers, ExecutionStatus, Questions, Reply, Request};
use crate::store::faulty::Fault;

const ROOM: i64 = 1 << 20;
const OUTAGE: Duration = Duration::from_mins(5);
const FAULTS: [Fault; 3] = [Fault::RequestLost, Fault::AnswerLost, Fault::RequestLate];

fn keyed() -> Value {
    json!({ "batch": 1, "idempotency_key": "k" })
}

async fn question(replica: &Replica, request: Request) -> Box<Questions> {
    let Answer::Ask(asked) = replica.call(request).await else { panic!("nobody was asked") };
    asked
}

/// Ends the outage, and lets the replica put its records right. False if it had not begun.
async fn recover(replica: &Replica) -> bool {
    let had_begun = replica.store.recover();
    sleep(Duration::from_secs(20)).await;
    replica.store.deliver_late();
    had_begun
}

fn as_task(arguments: &Value) -> Request {
    let mut request = request("export", arguments);
    request.abilities.tasks = true;
    request
}

async fn status(replica: &Replica, task: &Answer) -> ExecutionStatus {
    let Answer::Task(task) = task else { panic!("no task, but {}", gist(task)) };
    let asking = request("", &json!({}));
    replica.pipeline().task(&asking, &task.record.id, Answers::new()).await.unwrap().unwrap().record.status
}

#[tokio::test(start_paused = true)]
async fn a_keyed_and_confirmed_call_runs_exactly_once() {
    for fault in FAULTS {
        let mut endings = Vec::new();
        for step in 0.. {
            let cluster = Cluster::new(ROOM, "");
            let first = cluster.start().await;
            let second = cluster.start().await;
            let asked = question(&first, request("wire", &keyed())).await;
            let approved = || answering(request("wire", &keyed()), &asked, yes_or_no(true));
            first.store.fail_after(step, fault);
            let during = first.call(approved()).await;
            sleep(OUTAGE).await;
            if !recover(&first).await {
                break;
            }
            endings.push(format!("{}, then {}", gist(&during), gist(&second.call(approved()).await)));
            assert_eq!((gist(&second.call(approved()).await), cluster.bank.payments()), ("replayed", 1));
        }
        endings.dedup();
        assert_eq!(endings, ["unavailable, then ran", "ran, then replayed"], "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_keyed_task_ends_as_what_it_was() {
    let arguments = json!({ "batch": 1, "size": 1, "idempotency_key": "k" });
    for fault in FAULTS {
        for step in 0..8 {
            let cluster = Cluster::new(ROOM, "");
            let first = cluster.start().await;
            let second = cluster.start().await;
            first.store.fail_after(step, fault);
            let mut answer = first.call(as_task(&arguments)).await;
            sleep(OUTAGE).await;
            recover(&first).await;
            if gist(&answer) == "unavailable" {
                assert_eq!(cluster.bank.payments(), 0);
                // A claim that has come late is found to be void.
                answer = second.call(as_task(&arguments)).await;
                sleep(OUTAGE).await;
            }
            let ended = status(&second, &answer).await;
            assert!(
                matches!(ended, ExecutionStatus::Completed(Reply::Data { .. })),
                "{fault:?} at step {step}: {ended:?}"
            );
            assert_eq!(cluster.bank.payments(), 1);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeat_never_runs_a_write_whose_replica_has_died() {
    let cluster = Cluster::new(ROOM, "");
    let first = cluster.start().await;
    let second = cluster.start().await;
    let arguments = json!({ "batch": 1, "size": 1, "idempotency_key": "k" });
    let kill = async {
        sleep(Duration::from_secs(1)).await;
        first.kill().await;
    };
    tokio::join!(first.call(request("export", &arguments)), kill);
    assert_eq!(gist(&second.call(request("export", &arguments)).await), "outcome_unknown");
    assert_eq!(cluster.bank.payments(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_task_that_was_seen_as_lost_stays_lost() {
    let cluster = Cluster::new(ROOM, "");
    let first = cluster.start().await;
    let second = cluster.start().await;
    let task = first.call(as_task(&json!({ "batch": 1, "size": 1 }))).await;
    first.store.fail_after(0, Fault::RequestLost);
    sleep(OUTAGE).await;
    assert_eq!(status(&second, &task).await, ExecutionStatus::Lost);
    recover(&first).await;
    assert_eq!(status(&second, &task).await, ExecutionStatus::Lost);
}

#[tokio::test(start_paused = true)]
async fn a_method_that_was_reported_as_lost_takes_no_answer() {
    let cluster = Cluster::new(ROOM, "");
    let first = cluster.start().await;
    let second = cluster.start().await;
    let pay = || request("pay_each", &json!({ "batch": 1 }));
    let asked = question(&first, pay()).await;
    first.store.fail_after(0, Fault::RequestLost);
    assert_eq!(gist(&second.call(answering(pay(), &asked, yes_or_no(true))).await), "outcome_unknown");
    recover(&first).await;
    assert_eq!(cluster.bank.payments(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_result_that_the_store_has_no_room_for_still_uses_its_key() {
    let cluster = Cluster::new(100_000, "");
    let first = cluster.start().await;
    let second = cluster.start().await;
    let arguments = json!({ "batch": 1, "size": 100_000, "idempotency_key": "k" });
    let task = first.call(as_task(&arguments)).await;
    sleep(Duration::from_secs(5)).await;
    assert_eq!(gist(&second.call(request("export", &arguments)).await), "result_not_sent");
    assert!(matches!(status(&second, &task).await, ExecutionStatus::Completed(Reply::Failed(_))));
}

#[tokio::test(start_paused = true)]
async fn a_no_that_the_store_did_not_take_at_once_is_final_too() {
    let cluster = Cluster::new(ROOM, "");
    let first = cluster.start().await;
    let second = cluster.start().await;
    let asked = question(&first, request("wire", &keyed())).await;
    first.store.fail_after(0, Fault::RequestLost);
    let answer = |approve| answering(request("wire", &keyed()), &asked, yes_or_no(approve));
    assert_eq!(gist(&first.call(answer(false)).await), "declined");
    recover(&first).await;
    assert_eq!(gist(&second.call(answer(true)).await), "declined");
}

#[tokio::test(start_paused = true)]
async fn an_approvers_yes_runs_once_and_a_no_never_and_either_is_logged() {
    for (fault, approve) in FAULTS.into_iter().flat_map(|fault| [(fault, true), (fault, false)]) {
        let mut outages = 0;
        for step in 0..100 {
            let cluster = Cluster::new(ROOM, "approvals.scope = 'approve'\naudit = 'audit.jsonl'");
            let first = cluster.start().await;
            let second = cluster.start().await;
            let wire = || without_forms(request("wire", &json!({ "batch": 1 })));
            first.store.fail_after(step, fault);
            first.call(wire()).await;
            first.decide(approve).await;
            first.call(wire()).await;
            if !recover(&first).await {
                break;
            }
            outages += 1;

            // The agent and the approver each try again, on another replica, until the call has run.
            for _ in 0..2 {
                if cluster.bank.payments() == 0 {
                    second.decide(approve).await;
                    in_no_time(second.pipeline().audit_log().unwrap().written()).await;
                    second.call(wire()).await;
                }
            }
            first.call(wire()).await;
            assert_eq!(cluster.bank.payments(), usize::from(approve), "{fault:?} at step {step}");

            for replica in [first, second] {
                in_no_time(replica.deployment.shutdown()).await;
            }
            let log = std::fs::read_to_string(cluster.folder.path().join("audit.jsonl")).unwrap();
            let decision = format!(r#""outcome":"{}""#, if approve { "approved" } else { "declined" });
            assert_eq!(log.matches(&decision).count(), 1, "{fault:?} at step {step}: {log}");
        }
        assert!((10..100).contains(&outages), "{outages}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_of_an_earlier_release_that_cannot_be_compared_is_not_called_reused() {
    use crate::store::{Account, Put, naming};

    let cluster = Cluster::new(ROOM, "tools.'Bank.wire'.arguments.memo.default = 'new'");
    let replica = cluster.start().await;
    let key = format!("write:{}", naming::owned_by(&bot(), &("Bank.wire", "k")));
    let value =
        r#"{"version":1,"record":{"arguments":"a","exact_arguments":"b","state":{"done":{"content":[]}}}}"#;
    cluster
        .store
        .store()
        .set(Put {
            key: &key,
            value,
            ttl: OUTAGE,
            owner: Account::new(&crate::Caller::new("anyone"), "tests"),
        })
        .await
        .unwrap();
    assert_eq!(gist(&replica.call(request("wire", &keyed())).await), "outcome_unknown");
}
