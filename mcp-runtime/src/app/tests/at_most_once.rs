//! Whatever is sent, answered, repeated, cancelled, reloaded or killed: no effect happens twice, none without
//! a yes or after a no, and no answer says that nothing ran if something did.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::sleep;

use super::{Cluster, Event, Replica, answering, gist, in_no_time, request, without_forms, yes_or_no};
use crate::Cancellation;
use crate::api::BoxFuture;
use crate::call::{
    Answer, Cancel, ClientLink, Failure, InputRequest, InputResponse, Questions, Reply, Request,
};
use crate::store::faulty::Fault;

const REPLICAS: usize = 2;

/// Long enough for an answer to reach its method on any replica, and for that to go on.
const SETTLE: Duration = Duration::from_secs(3);

/// Each batch belongs to one tool. The even ones have a key.
const TOOLS: [&str; 6] = ["pay_each", "pay_each", "wire", "wire", "pay_slowly", "pay_slowly"];

const CLAIMS_OF_NO_EFFECT: [&str; 5] =
    ["did not run", "nothing has run", "nothing ran", "changed nothing", "nothing was changed"];

#[derive(Clone, Copy, Debug)]
enum Client {
    Current,
    Older,
    WithoutForms,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    None,
    OtherDefault,
    ToolsExcluded,
    AddressRevoked,
}

#[derive(Clone, Debug)]
enum Step {
    /// Sends the call to each of these replicas at once.
    Call {
        replicas: Vec<usize>,
        batch: u32,
        client: Client,
    },
    /// Answers a question, however often that was done before. `None` stands for the newest one, and for
    /// closing it with no decision.
    Answer {
        replicas: Vec<usize>,
        question: Option<Index>,
        approve: Option<bool>,
    },
    Decide {
        replica: usize,
        approve: bool,
    },
    /// The client of a request that has no answer yet cancels it, or only hangs up.
    Leave {
        request: Index,
        cancels: bool,
    },
    Reload(Change),
    Stop(usize),
    Kill(usize),
    Outage {
        replica: usize,
        after: usize,
        fault: Fault,
    },
    Recover,
    Sleep(u64),
}

fn step() -> impl Strategy<Value = Step> {
    let replica = || 0..REPLICAS;
    let replicas = || prop_oneof![3 => vec(replica(), 1), 1 => vec(replica(), 2..4)];
    let client =
        select(vec![Client::Current, Client::Current, Client::Older, Client::Older, Client::WithoutForms]);
    let approve = prop::option::weighted(0.9, prop::bool::weighted(0.8));
    let changes =
        vec![Change::None, Change::None, Change::OtherDefault, Change::ToolsExcluded, Change::AddressRevoked];
    let faults = vec![Fault::RequestLost, Fault::AnswerLost, Fault::RequestLate];
    prop_oneof![
        12 => (replicas(), 0..6_u32, client).prop_map(|(replicas, batch, client)| Step::Call { replicas, batch, client }),
        24 => (replicas(), prop::option::weighted(0.4, any::<Index>()), approve)
            .prop_map(|(replicas, question, approve)| Step::Answer { replicas, question, approve }),
        4 => (replica(), prop::bool::weighted(0.7)).prop_map(|(replica, approve)| Step::Decide { replica, approve }),
        2 => (any::<Index>(), any::<bool>()).prop_map(|(request, cancels)| Step::Leave { request, cancels }),
        3 => select(changes).prop_map(Step::Reload),
        1 => replica().prop_map(Step::Stop),
        1 => replica().prop_map(Step::Kill),
        1 => (replica(), 0..12_usize, select(faults)).prop_map(|(replica, after, fault)| Step::Outage { replica, after, fault }),
        2 => Just(Step::Recover),
        1 => select(vec![20, 90, 700]).prop_map(Step::Sleep),
    ]
}

/// A question that a person at a client has been shown.
struct Shown {
    batch: u32,
    text: String,
    way_back: WayBack,
}

enum WayBack {
    State(Arc<Questions>),
    /// It is gone once it has been used.
    Waiting(Option<oneshot::Sender<InputResponse>>),
}

/// What the clients have seen.
#[derive(Default)]
struct Seen {
    questions: Vec<Shown>,
    /// The questions that an answer has reported as declined.
    declined: BTreeSet<String>,
    /// The indexes of the declared confirmations whose no was acknowledged before they had any yes.
    refused: BTreeSet<usize>,
    approved: BTreeSet<usize>,
    untruths: Vec<String>,
}

struct OlderClient {
    batch: u32,
    seen: Arc<Mutex<Seen>>,
}

impl ClientLink for OlderClient {
    fn ask<'a>(
        &'a self,
        _: &'a str,
        question: &'a InputRequest,
    ) -> BoxFuture<'a, Result<InputResponse, Failure>> {
        let (sender, answer) = oneshot::channel();
        let shown = Shown {
            batch: self.batch,
            text: question.text().to_owned(),
            way_back: WayBack::Waiting(Some(sender)),
        };
        self.seen.lock().unwrap().questions.push(shown);
        Box::pin(async { Ok(answer.await.unwrap_or_else(|_| InputResponse::none_came())) })
    }
}

struct World {
    cluster: Cluster,
    usual_keys: String,
    replicas: Vec<Replica>,
    seen: Arc<Mutex<Seen>>,
    /// Each with its replica.
    requests: Vec<(usize, AbortHandle, Cancellation)>,
    change: Change,
    /// How many yeses each text has had, and the texts that approvers have declined, with the number of events then.
    yeses: BTreeMap<String, usize>,
    declined_on_page: Vec<(String, usize)>,
    /// Whether a replica has ever been cut off. An answer can then reach its method late, and a run can be lost.
    was_disturbed: bool,
    /// Whether a replica has been killed, whose runs then never end.
    has_killed: bool,
}

fn arguments(batch: u32) -> Value {
    json!({ "batch": batch, "idempotency_key": batch.is_multiple_of(2).then_some("k".to_owned() + &batch.to_string()) })
}

fn call_of(batch: u32) -> Request {
    request(TOOLS[batch as usize], &arguments(batch))
}

impl World {
    async fn new(has_approvals: bool) -> Self {
        let approvals = if has_approvals { "approvals = { scope = 'approve', ttl = '1d' }" } else { "" };
        let usual_keys = format!("poll_after = '1s'\n{approvals}");
        let cluster = Cluster::new(1 << 22, &usual_keys);
        let mut replicas = Vec::new();
        for _ in 0..REPLICAS {
            replicas.push(cluster.start().await);
        }
        Self {
            cluster,
            usual_keys,
            replicas,
            seen: Arc::default(),
            requests: Vec::new(),
            change: Change::None,
            yeses: BTreeMap::new(),
            declined_on_page: Vec::new(),
            was_disturbed: false,
            has_killed: false,
        }
    }

    /// `no_to` is the index of the question to which the request says no.
    fn send(&mut self, replica: usize, batch: u32, mut request: Request, no_to: Option<usize>) {
        // The transport turns such a request away.
        if self.change == Change::AddressRevoked {
            return;
        }
        let signal = Cancellation::new();
        request.cancel = Some(Cancel { signal: signal.clone(), remote: None });
        let pipeline = self.replicas[replica].pipeline();
        let seen = self.seen.clone();
        let is_paid = |event: &Event| matches!(event, Event::Paid { batch: paid, .. } if *paid == batch);
        // Without a key, a declared confirmation is a new call each time.
        let has_had_effect = (batch != 3) && self.cluster.bank.events().iter().any(is_paid);
        let task = tokio::spawn(async move {
            let answer = pipeline.call(&mut request).await;
            let mut seen = seen.lock().unwrap();
            if let Some(index) =
                no_to.filter(|index| gist(&answer) == "declined" && !seen.approved.contains(index))
            {
                seen.refused.insert(index);
            }
            match answer {
                Answer::Ask(asked) => {
                    let text = asked.requests[0].1.text().to_owned();
                    seen.questions.push(Shown { batch, text, way_back: WayBack::State(asked.into()) });
                }
                Answer::Reply(Reply::Failed(failure)) | Answer::Replay(Reply::Failed(failure)) => {
                    let text = failure.to_string();
                    if let (Some("declined"), Some((_, rest))) =
                        (failure.code(), text.split_once("stopped at the question \""))
                    {
                        seen.declined.insert(rest.split('"').next().unwrap().to_owned());
                    }
                    if has_had_effect
                        && (text.contains("new key")
                            || CLAIMS_OF_NO_EFFECT.iter().any(|claim| text.contains(claim)))
                    {
                        seen.untruths.push(text);
                    }
                }
                _ => {}
            }
        });
        self.requests.push((replica, task.abort_handle(), signal));
    }

    fn answer(&mut self, replicas: Vec<usize>, question: Option<Index>, approve: Option<bool>) {
        let seen = self.seen.clone();
        let mut seen = seen.lock().unwrap();
        let Some(newest) = seen.questions.len().checked_sub(1) else { return };
        let index = question.map_or(newest, |index| index.index(newest + 1));
        if approve == Some(true) && !seen.refused.contains(&index) && seen.approved.insert(index) {
            *self.yeses.entry(seen.questions[index].text.clone()).or_default() += 1;
        }
        let answer = approve.map_or(InputResponse::Cancelled, yes_or_no);
        let Shown { batch, way_back, .. } = &mut seen.questions[index];
        match way_back {
            WayBack::Waiting(sender) => _ = sender.take().map(|sender| sender.send(answer)),
            WayBack::State(asked) => {
                for replica in replicas {
                    let request = answering(call_of(*batch), asked, answer.clone());
                    self.send(replica, *batch, request, (approve == Some(false)).then_some(index));
                }
            }
        }
    }

    async fn reload(&mut self, change: Change) {
        let keys = match change {
            Change::None => String::new(),
            Change::OtherDefault => TOOLS.iter().step_by(2).fold(String::new(), |keys, tool| {
                keys + "tools.'Bank." + tool + "'.arguments.memo.default = 'm'\n"
            }),
            Change::ToolsExcluded => "exclude = ['Bank.pay_each', 'Bank.pay_slowly', 'Bank.wire']".to_owned(),
            Change::AddressRevoked => "allowed_ips = ['10.0.0.0/8']".to_owned(),
        };
        self.cluster.configure(&format!("{}\n{keys}", self.usual_keys));
        for replica in &self.replicas {
            in_no_time(replica.deployment.reload()).await.unwrap();
        }
        self.change = change;
    }

    async fn replace(&mut self, replica: usize) {
        self.requests.iter().filter(|(own, ..)| *own == replica).for_each(|(_, request, _)| request.abort());
        self.replicas[replica].kill().await;
        self.replicas[replica] = self.cluster.start().await;
    }

    async fn take(&mut self, step: Step) {
        match step {
            Step::Call { replicas, batch, client } => {
                for replica in replicas {
                    let older = Arc::new(OlderClient { batch, seen: self.seen.clone() });
                    let request = match client {
                        Client::Current => call_of(batch),
                        Client::Older => Request { client: Some(older), ..call_of(batch) },
                        Client::WithoutForms => without_forms(call_of(batch)),
                    };
                    self.send(replica, batch, request, None);
                }
            }
            Step::Answer { replicas, question, approve } => self.answer(replicas, question, approve),
            Step::Decide { replica, approve } => {
                // A decision whose answer was lost can hold all the same.
                let waiting = self.waiting_questions().await;
                let decided = self.replicas[replica].decide(approve).await;
                if approve {
                    for text in waiting {
                        *self.yeses.entry(text).or_default() += 1;
                    }
                } else {
                    let events = self.cluster.bank.events().len();
                    self.declined_on_page.extend(decided.into_iter().map(|text| (text, events)));
                }
            }
            Step::Leave { request, cancels } => {
                self.requests.retain(|(_, request, _)| !request.is_finished());
                if !self.requests.is_empty() {
                    let (_, request, signal) = request.get(&self.requests);
                    cancels.then(|| signal.cancel());
                    request.abort();
                }
            }
            Step::Reload(change) => Box::pin(self.reload(change)).await,
            Step::Stop(replica) => {
                self.replicas[replica].deployment.shutdown().await;
                self.replace(replica).await;
            }
            Step::Kill(replica) => {
                self.has_killed = true;
                self.replace(replica).await;
            }
            Step::Outage { replica, after, fault } => {
                self.was_disturbed = true;
                self.replicas[replica].store.fail_after(after, fault);
            }
            Step::Recover => {
                self.replicas.iter().for_each(|replica| _ = replica.store.recover());
                sleep(SETTLE).await;
                self.replicas.iter().for_each(|replica| replica.store.deliver_late());
            }
            Step::Sleep(seconds) => sleep(Duration::from_secs(seconds)).await,
        }
    }

    async fn waiting_questions(&self) -> Vec<String> {
        let observer = self.cluster.start().await.pipeline();
        let Some(approvals) = observer.approver_api() else { return Vec::new() };
        let waiting = approvals.waiting(&crate::Caller::new("ada").with_scopes(["approve"])).await.unwrap();
        waiting.into_iter().map(|request| request.question).collect()
    }

    fn check(&self) {
        let events = self.cluster.bank.events();
        let seen = self.seen.lock().unwrap();
        assert_eq!(seen.untruths, Vec::<String>::new());
        let mut paid = BTreeMap::<&String, usize>::new();
        let mut running = BTreeMap::new();
        let mut started = BTreeSet::new();
        for (position, event) in events.iter().enumerate() {
            match event {
                Event::Started { batch, run } => {
                    assert!(started.insert(batch) || batch % 2 == 1, "the keyed batch {batch} ran twice");
                    let asks = TOOLS[*batch as usize] != "wire";
                    let is_beside_another = running.values().any(|other| *other == batch);
                    assert!(
                        !(asks && is_beside_another) || self.was_disturbed || self.has_killed,
                        "batch {batch} waited twice"
                    );
                    running.insert(run, batch);
                }
                Event::Paid { question, .. } => {
                    *paid.entry(question).or_default() += 1;
                    assert!(
                        paid[question] <= self.yeses.get(question).copied().unwrap_or(0),
                        "{question} had too few yeses"
                    );
                    assert!(
                        !seen.declined.contains(question),
                        "{question} was paid, and reported as declined"
                    );
                    let follows_a_no =
                        |(text, since): &(String, usize)| text == question && position >= *since;
                    assert!(
                        self.was_disturbed || !self.declined_on_page.iter().any(follows_a_no),
                        "{question} was paid after a no"
                    );
                }
                Event::Ended { run } => _ = running.remove(run),
            }
        }
    }
}

/// Gives all that the methods have done.
async fn live_through(has_approvals: bool, steps: Vec<Step>) -> Vec<Event> {
    let mut world = World::new(has_approvals).await;
    for step in steps {
        let was_barred = matches!(world.change, Change::ToolsExcluded | Change::AddressRevoked)
            && !matches!(step, Step::Reload(_));
        let payments = world.cluster.bank.payments();
        world.take(step).await;
        sleep(SETTLE).await;
        assert!(
            !was_barred || world.was_disturbed || world.cluster.bank.payments() == payments,
            "a barred caller has paid"
        );
        world.check();
    }
    world.take(Step::Recover).await;
    sleep(Duration::from_mins(1)).await;
    world.check();
    world.cluster.bank.events()
}

#[test]
fn no_history_makes_an_effect_twice_or_after_a_no() {
    let cases = std::env::var("PROPTEST_CASES").map_or(150, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Config::default()
    };
    let paid = RefCell::new(BTreeMap::<&str, usize>::new());
    let outcome =
        TestRunner::new(config).run(&(any::<bool>(), vec(step(), 10..40)), |(has_approvals, steps)| {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_time()
                .start_paused(true)
                .build()
                .unwrap();
            for event in runtime.block_on(live_through(has_approvals, steps)) {
                if let Event::Paid { question, .. } = event {
                    let kind = ["Wire", "invoice 0", "invoice 1", "invoice 2"]
                        .into_iter()
                        .find(|kind| question.contains(kind));
                    *paid.borrow_mut().entry(kind.unwrap()).or_default() += 1;
                }
            }
            Ok(())
        });
    outcome.unwrap();
    let paid = paid.into_inner();
    assert!(
        paid.len() == 4 && paid.values().all(|count| *count >= 15),
        "too few payments to show anything: {paid:?}"
    );
}
