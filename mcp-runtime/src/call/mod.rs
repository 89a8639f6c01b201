//! The one pipeline that every transport calls: find, limit, decode, prepare, run, shape, record.

pub mod decode;
pub mod lasting;
mod limit;
mod page;
mod prepare;
pub mod record;
pub mod reply;
mod run;
mod shape;

use std::collections::HashMap;
use std::sync::Arc;

use http::{Extensions, HeaderMap};
use serde_json::value::RawValue;
use tracing::Instrument;

use self::lasting::Lasting;
use self::record::Record;
use self::record::audit::Audit;
use self::reply::Reply;
use self::run::Job;
use crate::api::caller::Caller;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::block::Object;
use crate::api::inject::Cancellation;
use crate::api::progress::Progress;
use crate::auth::Gate;
use crate::deployment::entry::Entry;
use crate::deployment::table::Table;

/// A deployment under one version of its config. A running call keeps its own.
pub struct Pipeline {
    pub table: Table,
    /// By their index in the registry.
    pub objects: HashMap<usize, Object>,
    pub lasting: Arc<Lasting>,
    pub gate: Gate,
    pub audit: Option<Arc<Audit>>,
}

pub struct Request<'a> {
    pub name: &'a str,
    pub arguments: Option<&'a RawValue>,
    pub caller: Caller,
    pub headers: HeaderMap,
    pub extensions: Extensions,
    pub progress: Progress,
    /// The W3C trace context from the message; else the header's is used.
    pub traceparent: Option<&'a str>,
}

pub enum Answer {
    Reply(Reply),
    /// It does not exist, or is out of this caller's reach.
    NoSuchTool,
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
        }
    }
}

impl Pipeline {
    /// Dropping the future drops a read. A write that has started is signalled, and goes on.
    pub async fn call(self: &Arc<Self>, request: Request<'_>) -> Answer {
        let entry = self.table.find(request.name, &request.caller);
        let record = Record::open(self, entry, &request);
        let Some(entry) = entry else {
            record.close(record::Outcome::UnknownTool);
            return Answer::NoSuchTool;
        };
        let span = record.span().clone();
        let steps = async {
            match self.admit(entry, request).await {
                Ok(job) => self.run(job, record).await,
                Err(refusal) => record.refuse(&refusal),
            }
        };
        Answer::Reply(steps.instrument(span).await)
    }

    /// The steps before the method, any of which can refuse the call.
    async fn admit(&self, entry: &Arc<Entry>, request: Request<'_>) -> Result<Job, ToolError> {
        let permit = self.limit(entry, &request.caller)?;
        let ignored = &self.table.config.ignore_arguments;
        let decoded = run::unwinding(|| decode::decode(&entry.input, ignored, request.arguments))?;
        let call = Call {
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
        let run = self.prepare(entry, &call, decoded.bound.values).await?;
        if !entry.tool.read_only && self.audit.as_ref().is_some_and(|audit| !audit.is_writable()) {
            return Err(ToolError::new(
                "unavailable",
                "the audit log cannot be written, so the tool did not run; reads still work",
            ));
        }
        Ok(Job { entry: entry.clone(), call, run, permit })
    }
}

/// The start of a text, with `…` if there was more.
pub fn cut(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
