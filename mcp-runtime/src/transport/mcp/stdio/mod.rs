//! MCP over standard input and output: one message a line, for one client.
//!
//! A read or a write of a pipe can block for ever, and cannot be cancelled. So `reader.rs` and
//! `writer.rs` each have a thread of their own, and no worker, signal or shutdown waits for either.
//! Between them, `session.rs` gives each request a task.
//!
//! A client that stops reading must not make the server's memory grow. When too many answers wait to
//! be written, no further line is read, and so the client's own writes come to a halt.

mod reader;
mod session;
mod stdout;
mod writer;

use std::io::{self, Read, Write};
use std::sync::Arc;

use tokio::time::Instant;

use self::session::Session;
pub(crate) use self::stdout::take_stdout;
use self::writer::LineWriter;
use crate::running::RunningDeployment;

pub(crate) type OutputStream = Box<dyn Write + Send>;

/// How a connection has ended.
pub(crate) struct Ended {
    /// `shutdown_timeout` after the last line was read. A shutdown that follows need wait no longer.
    pub deadline: Instant,
    /// An error if answers could not be written, or were still missing at the deadline. A client that
    /// has closed its end wants no more of them, so that is no error.
    pub result: io::Result<()>,
}

/// Serves until the input ends, the output is closed or the deployment shuts down. The requests that
/// have been read by then are still answered, within `shutdown_timeout`.
pub(crate) async fn serve(
    deployment: Arc<RunningDeployment>,
    input: impl Read + Send + 'static,
    output: OutputStream,
) -> io::Result<Ended> {
    let mut lines = reader::start(deployment.clone(), input)?;
    let writer = LineWriter::start(output)?;
    let mut session = Session::new(deployment.clone(), writer.clone());
    let requests = session.requests();
    let receive = async {
        while let Some(batch) = lines.recv().await {
            for line in batch {
                writer.has_room().await;
                session.receive(line).await;
            }
        }
    };
    // A deployment that shuts down still reads, so that its client can cancel what is running.
    let shut_down = async {
        deployment.closing().cancelled().await;
        requests.close();
        requests.wait().await;
    };
    tokio::select! {
        () = receive => {}
        () = shut_down => {}
        () = writer.failed() => {}
    }

    let deadline = deployment.shutdown_deadline();
    session.end_input();
    let answer_the_rest = async {
        requests.close();
        tokio::select! {
            () = requests.wait() => {}
            () = writer.failed() => {}
        }
        writer.flush().await
    };
    let result = match tokio::time::timeout_at(deadline, answer_the_rest).await {
        Ok(Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Ok(flushed) => flushed,
        Err(_) => Err(io::Error::new(
            io::ErrorKind::TimedOut,
            "not every answer had reached the client when `shutdown_timeout` had passed",
        )),
    };
    Ok(Ended { deadline, result })
}
