//! The one pipeline: everything that happens between a request and its answer.
//!
//! HTTP, stdio, REST, the `call` command and the test client all build a [`Request`] and give it to
//! [`Pipeline::call`]. `pipeline.rs` has the order of the steps, and each step has its own file:
//!
//! | Step | Where | Does |
//! |---|---|---|
//! | Admit | `admit/` | Finds the operation among those that this caller may use, and gives a permit within the rates |
//! | Decode | `decode.rs`, with `arguments/` | Adds what the config binds, and repairs and checks the arguments |
//! | Guard | `hooks.rs` | Runs each interceptor's `before`, and builds an object that is per call |
//! | Attend | `execution/` | If the request means an earlier execution: waits for its next event, and brings it answers |
//! | Confirm | `question/` | Otherwise fills in injected parameters, and gets a person's yes if the call needs one |
//! | Start | `execution/` | Begins a `transaction.rs`, reserves the call's record, key and approval in the store, and runs the method |
//! | Output | `output/` | Makes the [`Reply`], within the size limits |
//! | Record | `record/` | Writes the audit line, the span and the metrics |
//!
//! For a web handler, `handler/` makes a request in place of the parameters, and sends it in place of the method.
//!
//! Tools, resources and prompts pass the same steps. So do the helpers that list resources and complete
//! arguments, which `browse.rs` calls.
//!
//! | Beside the steps | Files |
//! |---|---|
//! | What passes between them | `request.rs`, `step.rs` and `failure.rs` |
//! | What outlasts a call | `shared.rs` |
//! | What a transport tells the call's span | `telemetry.rs` and `span_status.rs` |
//! | How a request waits | `wait.rs` |
//! | The application's panics | `caught.rs` |
//!
//! A file belongs here only if it decides what becomes of a call. How arguments are read, how a record is kept
//! and how a line is written are for `arguments/`, `store/` and `audit/`.
//!
//! Any step before the method can end the pass with a [`Stop`](step::Stop). What went wrong travels as a
//! [`Failure`], and no step may learn anything from a failure's text.
//!
//! Nothing here knows a wire format, and no rule about calls may live anywhere else: a rule in a
//! transport is one that another transport misses.

mod admit;
pub(crate) mod browse;
mod caught;
mod decode;
mod execution;
mod failure;
mod handler;
mod hooks;
mod output;
mod pipeline;
mod question;
mod record;
mod request;
mod shared;
mod span_status;
mod step;
mod telemetry;
mod transaction;
mod wait;

pub(crate) use self::execution::{ExecutionStatus, Task};
#[cfg(feature = "rest")]
pub(crate) use self::failure::{Class, Ran};
pub(crate) use self::failure::{Code, Failure};
pub(crate) use self::output::{Items, Part, Reply, Suggestions};
pub(crate) use self::pipeline::{Pipeline, Recheck};
pub(crate) use self::question::approvals::{
    ApprovalRequest, ApprovalStatus, ApproverApi, ApproverError, CallOutcome, Decision, Details, FieldErrors,
    PageForm, PastDecisions, RequestInFull,
};
pub(crate) use self::question::{
    Answers, Capability, CapabilitySet, ClientLink, InputRequest, InputResponse, Questions, Relay, Responses,
    confirmation_schema, scripted_response,
};
pub(crate) use self::request::{Abilities, Answer, Cancel, Credential, Request, Target};
pub(crate) use self::shared::SharedState;
pub(crate) use self::span_status::Responded;
#[cfg(feature = "rest")]
pub(crate) use self::telemetry::RestRequest;
pub(crate) use self::telemetry::{McpMessage, RequestTelemetry, WireDetails};
