//! The one pipeline that every transport calls, one file a step: find and authorise (in the table),
//! limit, decode, prepare, confirm, deduplicate, run, shape, record.

pub mod confirm;
pub mod decode;
mod deduplicate;
mod fingerprint;
mod hold;
pub mod lasting;
mod limit;
mod page;
mod prepare;
pub mod record;
pub mod reply;
mod run;
mod shape;
pub mod task;

use std::collections::HashMap;
use std::sync::Arc;

use http::{Extensions, HeaderMap};
use serde_json::value::RawValue;
use tracing::Instrument;

use self::confirm::Asking;
use self::deduplicate::Claim;
use self::hold::Hold;
use self::lasting::Lasting;
use self::record::audit::Audit;
use self::record::{Outcome, Record};
use self::reply::Reply;
use self::run::Job;
use self::task::Task;
use crate::api::caller::Caller;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::block::Object;
use crate::api::inject::Cancellation;
use crate::api::progress::Progress;
use crate::auth::Gate;
use crate::deployment::entry::Entry;
use crate::deployment::table::Table;
use crate::store::Unavailable;

/// A deployment under one version of its config. A running call keeps its own.
pub struct Pipeline {
    pub table: Table,
    /// By their index in the registry.
    pub objects: HashMap<usize, Object>,
    pub lasting: Arc<Lasting>,
    pub gate: Gate,
    pub audit: Option<Arc<Audit>>,
}

#[derive(Clone)]
pub struct Request<'a> {
    pub name: &'a str,
    pub arguments: Option<&'a RawValue>,
    pub caller: Caller,
    pub headers: HeaderMap,
    pub extensions: Extensions,
    pub progress: Progress,
    /// The W3C trace context from the message; else the header's is used.
    pub traceparent: Option<&'a str>,
    pub asking: Asking<'a>,
    pub takes_tasks: bool,
}

pub enum Answer {
    Reply(Reply),
    /// That of an earlier call with the same key.
    Replay(Reply),
    /// The call is to come again with `state` and the person's answer.
    Ask {
        question: String,
        state: String,
    },
    Task(Box<Task>),
    /// The state that came back is not of this call.
    BadState,
    /// It does not exist, or is out of this caller's reach.
    NoSuchTool,
}

/// How a step ends a call before its method runs.
enum Stop {
    Refuse(ToolError),
    Answer(Answer),
}

impl From<ToolError> for Stop {
    fn from(error: ToolError) -> Self {
        Self::Refuse(error)
    }
}

impl From<Unavailable> for Stop {
    fn from(_: Unavailable) -> Self {
        ToolError::new("unavailable", "the server's store is down or full, so this call did not run the tool; send it again later, unchanged").into()
    }
}

impl<'a> Request<'a> {
    pub fn new(name: &'a str, arguments: Option<&'a RawValue>, caller: Caller) -> Self {
        Self {
            name,
            arguments,
            caller,
            headers: HeaderMap::new(),
            extensions: Extensions::new(),
            progress: Progress::new(),
            traceparent: None,
            asking: Asking::Possible,
            takes_tasks: false,
        }
    }
}

impl Pipeline {
    /// Dropping the future drops a read. A write that has started is signalled, and goes on.
    pub async fn call(self: &Arc<Self>, request: Request<'_>) -> Answer {
        let entry = self.table.find(request.name, &request.caller);
        let record = Record::open(self, entry, &request);
        let Some(entry) = entry else {
            record.close(Outcome::UnknownTool);
            return Answer::NoSuchTool;
        };
        let span = record.span().clone();
        self.steps(entry, request, record).instrument(span).await
    }

    /// For a transport that can ask while the call waits. `ask` gives `None` if no answer came.
    pub async fn call_asking<Asked>(
        self: &Arc<Self>,
        request: Request<'_>,
        ask: impl FnOnce(String) -> Asked,
    ) -> Answer
    where
        Asked: Future<Output = Option<bool>>,
    {
        let (question, state) = match self.call(request.clone()).await {
            Answer::Ask { question, state } => (question, state),
            answer => return answer,
        };
        let asking = match tokio::time::timeout(confirm::VALID_FOR, ask(question)).await {
            Ok(approved @ Some(_)) => Asking::Answered { state: &state, approved },
            _ => Asking::Answered { state: &state, approved: None },
        };
        match self.call(Request { asking, ..request }).await {
            Answer::Ask { .. } => Answer::Reply(Reply::Error(
                "confirmation_required: the person was asked, but no answer came. The tool did not run"
                    .to_owned(),
            )),
            answer => answer,
        }
    }

    async fn steps(self: &Arc<Self>, entry: &Arc<Entry>, mut request: Request<'_>, record: Record) -> Answer {
        let reports = (request.takes_tasks && entry.tool.long_running).then(|| {
            let (progress, reports) = Progress::channel();
            request.progress = progress;
            reports
        });
        match (self.admit(entry, request).await, reports) {
            (Ok(job), Some(reports)) if !job.call.added.dry_run.is_requested() => {
                Box::pin(self.run_as_task(job, record, reports)).await
            }
            (Ok(job), _) => Answer::Reply(self.run(job, record).await),
            (Err(Stop::Refuse(refusal)), _) => Answer::Reply(record.refuse(&refusal)),
            (Err(Stop::Answer(answer)), _) => {
                record.close(match answer {
                    Answer::Ask { .. } => Outcome::Asked,
                    Answer::Replay(_) | Answer::Task(_) => Outcome::Replayed,
                    _ => Outcome::Refused,
                });
                answer
            }
        }
    }

    /// The steps before the method, any of which can stop the call.
    async fn admit(&self, entry: &Arc<Entry>, request: Request<'_>) -> Result<Box<Job>, Stop> {
        let resumed = entry.question.is_some() && matches!(request.asking, Asking::Answered { .. });
        let permit = self.limit(entry, &request.caller, resumed).await?;
        let ignored = &self.table.config.ignore_arguments;
        let decoded = run::unwinding(|| decode::decode(&entry.input, ignored, request.arguments))?;
        let mut call = Call {
            deployment: self.lasting.info.clone(),
            tool: entry.identity.clone(),
            caller: request.caller,
            headers: request.headers,
            extensions: request.extensions,
            arguments: decoded.json,
            progress: request.progress,
            cancellation: Cancellation::new(),
            added: decoded.bound.added,
        };
        let is_preview = call.added.dry_run.is_requested();
        if is_preview && resumed {
            // A preview asks nothing, and must not run on the allowance of approved calls.
            return Err(Stop::Answer(Answer::BadState));
        }
        if is_preview {
            // Nor may the method use it up with a service that it passes the key to.
            call.added.key = crate::api::inject::IdempotencyKey::default();
        }
        let run = self.prepare(entry, &call, decoded.bound.values).await?;
        let (mut claim, mut approval) = (None, None);
        if !is_preview && (!entry.tool.read_only || entry.question.is_some()) {
            let as_task = request.takes_tasks && entry.tool.long_running;
            (claim, approval) =
                Box::pin(self.guard(entry, &call, &decoded.aliases, request.asking, as_task)).await?;
        }
        Ok(Box::new(Job { entry: entry.clone(), call, run, permit, claim, approval }))
    }

    /// A replay comes before the question, and the approval is spent last, when nothing else can refuse.
    async fn guard(
        &self,
        entry: &Entry,
        call: &Call,
        aliases: &[(String, String)],
        asking: Asking<'_>,
        as_task: bool,
    ) -> Result<(Option<Claim>, Option<Hold>), Stop> {
        let keyed = self.keyed(call)?;
        loop {
            if let Some(keyed) = &keyed {
                self.await_earlier(keyed, entry, call, as_task).await?;
            }
            if !entry.tool.read_only && self.audit.as_ref().is_some_and(|audit| !audit.is_writable()) {
                return Err(ToolError::new(
                    "unavailable",
                    "the audit log cannot be written, so the tool did not run; reads still work",
                )
                .into());
            }
            let approval = self.confirm(entry, call, aliases, asking)?;
            let mut claim = None;
            if let Some(keyed) = &keyed {
                let Some(won) = self.claim(keyed, entry).await? else { continue };
                claim = Some(won);
            }
            let Some(approval) = approval else { return Ok((claim, None)) };
            return Ok((claim, Some(self.spend(approval).await?)));
        }
    }
}

/// The start of a text, with `…` if there was more.
pub fn cut(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
