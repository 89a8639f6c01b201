//! Writes the server's lines, on a thread of its own.

use std::io::{self, BufWriter, Write};
use std::sync::mpsc;

use rmcp::ErrorData;
use serde_json::Value;
use tokio::sync::watch;

use super::OutputStream;
use crate::transport::mcp::wire;

/// How many bytes may wait to be written before the server stops taking on more work. A client may
/// send many requests before it reads the first answer, so this is far more than a pipe holds.
const MAX_BACKLOG: usize = 16 << 20;

/// Calls that were running when the client stopped reading still end, and add their answers. Past this
/// many bytes, an answer is replaced by a short error.
const MAX_UNREAD: usize = 256 << 20;
/// An answer up to this size is hardly larger than that error, and is always sent.
const ALWAYS_SENT: usize = 4 << 10;

/// Cheap to clone. The thread ends when the last clone is dropped and all is written.
#[derive(Clone)]
pub(super) struct LineWriter {
    lines: mpsc::Sender<Vec<u8>>,
    state: watch::Sender<WriterState>,
}

#[derive(Default)]
struct WriterState {
    /// The memory that is held by lines which have not been written and flushed yet.
    backlog: usize,
    /// After a failure nothing more is written.
    failure: Option<io::Error>,
}

impl LineWriter {
    pub(super) fn start(output: OutputStream) -> io::Result<Self> {
        let (lines, queued) = mpsc::channel();
        let state = watch::Sender::new(WriterState::default());
        let reported = state.clone();
        let write_all = move || {
            if let Err(error) = write_lines(&queued, BufWriter::with_capacity(64 << 10, output), &reported) {
                reported.send_modify(|state| state.failure = Some(error));
            }
        };
        std::thread::Builder::new().name("mcp-stdout".to_owned()).spawn(write_all)?;
        Ok(Self { lines, state })
    }

    /// Never waits. Whoever could go on producing messages waits for [`has_room`](Self::has_room) first.
    pub(super) fn send(&self, message: Vec<u8>) {
        let mut line = wire::on_one_line(message);
        line.push(b'\n');
        // Nobody waits for the backlog to grow, so nobody is woken.
        self.state.send_if_modified(|state| {
            state.backlog += line.capacity();
            false
        });
        self.lines.send(line).ok();
    }

    /// Sends the response to a call. It never waits, as a response that waited would hold its memory too.
    pub(super) fn respond(&self, id: &Value, response: Vec<u8>) {
        if response.len() <= ALWAYS_SENT || self.state.borrow().backlog < MAX_UNREAD {
            return self.send(response);
        }
        let message = format!(
            "the call has ended, but its answer was dropped, as {} MiB of answers were waiting for this \
             client to read them. Repeat a write only with the same idempotency key",
            MAX_UNREAD >> 20
        );
        self.send(wire::error(Some(id), &ErrorData::internal_error(message, None)));
    }

    pub(super) async fn has_room(&self) {
        self.until(|state| state.backlog < MAX_BACKLOG).await;
    }

    /// Waits until the output can no longer be written.
    pub(super) async fn failed(&self) {
        self.until(|_| false).await;
    }

    /// Waits until all that was sent has been written.
    pub(super) async fn flush(&self) -> io::Result<()> {
        self.until(|state| state.backlog == 0).await;
        self.state
            .borrow()
            .failure
            .as_ref()
            .map_or(Ok(()), |error| Err(io::Error::new(error.kind(), error.to_string())))
    }

    /// A failure ends every wait.
    async fn until(&self, holds: impl Fn(&WriterState) -> bool) {
        self.state.subscribe().wait_for(|state| state.failure.is_some() || holds(state)).await.ok();
    }
}

/// Lines that wait together are written together, which saves a busy server most of its system calls.
fn write_lines(
    queued: &mpsc::Receiver<Vec<u8>>,
    mut output: impl Write,
    state: &watch::Sender<WriterState>,
) -> io::Result<()> {
    while let Ok(first) = queued.recv() {
        let mut freed = 0;
        for line in std::iter::once(first).chain(queued.try_iter()).take(256) {
            output.write_all(&line)?;
            freed += line.capacity();
        }
        output.flush()?;
        state.send_modify(|state| state.backlog -= freed);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn past_the_limit_only_a_large_answer_is_replaced() {
        let (mut output, input) = io::pipe().unwrap();
        let writer = LineWriter::start(Box::new(input)).unwrap();
        let large = format!(r#"{{"result":"{}"}}"#, "x".repeat(ALWAYS_SENT));
        writer.respond(&1.into(), large.clone().into_bytes());
        writer.state.send_modify(|state| state.backlog += MAX_UNREAD);
        writer.respond(&2.into(), large.clone().into_bytes());
        writer.respond(&3.into(), b"{}".to_vec());
        drop(writer);

        let mut written = String::new();
        output.read_to_string(&mut written).unwrap();
        let lines: Vec<&str> = written.lines().collect();
        assert_eq!([lines[0], lines[2]], [&large, "{}"]);
        let dropped: Value = serde_json::from_str(lines[1]).unwrap();
        assert_eq!(dropped["id"], 2);
        assert!(dropped["error"]["message"].as_str().unwrap().contains("its answer was dropped"));
    }
}
