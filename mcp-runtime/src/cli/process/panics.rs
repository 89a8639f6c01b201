//! Reports a panic without waiting for stderr's reader.
//!
//! A tool's panic is caught and answered, but first the panic hook runs on the tool's worker. Rust's
//! own hook writes straight to stderr, so with a paused reader each panic would stop one more worker.

use std::backtrace::Backtrace;
use std::panic::{PanicHookInfo, set_hook, take_hook};

use super::stderr;

/// Puts our hook in the place of Rust's. A hook that the application has set is kept, as its
/// subscriber is.
pub(super) fn replace_default_hook() {
    // Taking a hook leaves the default one, so the second of these is the default for certain.
    let current = take_hook();
    let default = take_hook();
    let is_default = std::ptr::eq(&raw const *current, &raw const *default);
    set_hook(if is_default { Box::new(report) } else { current });
}

fn report(panic: &PanicHookInfo<'_>) {
    let thread = std::thread::current();
    let name = thread.name().unwrap_or("<unnamed>");
    let backtrace = match std::env::var("RUST_BACKTRACE").as_deref() {
        Err(_) | Ok("0") => String::new(),
        Ok("full") => format!("stack backtrace:\n{:#}", Backtrace::force_capture()),
        Ok(_) => format!("stack backtrace:\n{}", Backtrace::force_capture()),
    };
    stderr::write(format!("thread '{name}' {panic}\n{backtrace}").as_bytes());
    // The panic may end the process, and then nothing else would write its message out. One that
    // unwinds is most often caught, so it must not wait for a reader that has fallen behind.
    if cfg!(panic = "abort") {
        stderr::flush();
    } else {
        stderr::catch_up();
    }
}
