//! The one pipeline that every transport calls: find, decode, prepare, run, shape, record.

pub mod decode;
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
use tokio_util::task::TaskTracker;

use self::record::Record;
use self::reply::Reply;
use self::run::Job;
use crate::api::caller::Caller;
use crate::api::context::Call;
use crate::api::error::ToolError;
use crate::api::generated::block::Object;
use crate::api::inject::Cancellation;
use crate::api::intercept::Step;
use crate::api::progress::Progress;
use crate::api::settings::DeploymentInfo;
use crate::deployment::entry::Entry;
use crate::deployment::table::Table;

/// A deployment under one version of its config. A running call keeps its own.
pub struct Pipeline {
    pub table: Table,
    /// By their index in the registry.
    pub objects: HashMap<usize, Object>,
    pub lasting: Arc<Lasting>,
}

/// What a deployment keeps for as long as it is served.
pub struct Lasting {
    pub info: DeploymentInfo,
    pub interceptors: Vec<Arc<dyn Step>>,
    /// The writes that have started, which shutting down waits for.
    pub writes: TaskTracker,
}

pub struct Request<'a> {
    pub name: &'a str,
    pub arguments: Option<&'a RawValue>,
    pub caller: Caller,
    pub headers: HeaderMap,
    pub extensions: Extensions,
    pub progress: Progress,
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
        }
    }
}

impl Pipeline {
    /// Dropping the future drops a read. A write that has started is signalled, and goes on.
    pub async fn call(self: &Arc<Self>, request: Request<'_>) -> Answer {
        let entry = self.table.find(request.name, &request.caller);
        let record = Record::open(self, entry);
        let Some(entry) = entry else {
            record.close(record::Outcome::UnknownTool);
            return Answer::NoSuchTool;
        };
        Answer::Reply(match self.admit(entry, request).await {
            Ok(job) => self.run(job, record).await,
            Err(refusal) => record.refuse(&refusal),
        })
    }

    /// The steps before the method, any of which can refuse the call.
    async fn admit(&self, entry: &Arc<Entry>, request: Request<'_>) -> Result<Job, ToolError> {
        let permit = limit::admit(entry)?;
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
