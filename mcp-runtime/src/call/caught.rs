//! Turns a panic or a timeout in the team's code into an error.

use std::any::Any;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use crate::api::error::ToolError;
use crate::deployment::entry::Entry;

pub fn timed_out(entry: &Entry) -> ToolError {
    let limit = humantime::format_duration(entry.timeout);
    ToolError::new(
        "timeout",
        format_args!("no answer within {limit}, and nothing was changed; ask for less, or try again later"),
    )
}

pub fn catching<T>(
    future: impl Future<Output = Result<T, ToolError>>,
) -> impl Future<Output = Result<T, ToolError>> {
    AssertUnwindSafe(future)
        .catch_unwind()
        .map(|caught| caught.unwrap_or_else(|panic| Err(panicked(&*panic))))
}

/// As [`catching`], for code that is not async.
pub fn unwinding<T>(step: impl FnOnce() -> Result<T, ToolError>) -> Result<T, ToolError> {
    std::panic::catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|panic| Err(panicked(&*panic)))
}

fn panicked(panic: &(dyn Any + Send)) -> ToolError {
    let message =
        panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    ToolError::internal(format!("panicked: {}", message.unwrap_or("no message")))
}
