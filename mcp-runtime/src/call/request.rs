//! What a transport gives the pipeline, and what it gets back.

use http::{Extensions, HeaderMap};
use serde_json::value::RawValue;

use super::confirm::Asking;
use super::reply::Reply;
use super::task::Task;
use crate::api::caller::Caller;
use crate::api::progress::Progress;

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
