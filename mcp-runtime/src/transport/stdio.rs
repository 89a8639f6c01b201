//! Serves a deployment over standard input and output.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{RoleServer, ServiceExt};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio_util::io::SyncIoBridge;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::Live;
use super::envelope::{RawArguments, replace_arguments};
use super::handler::Handler;

/// The one argument under which the text of the real ones passes through rmcp's parser.
const RAW_KEY: &str = "$raw";

pub type Output = Box<dyn Write + Send>;

/// The real standard output. From now on `println!` goes to standard error.
pub fn take_stdout() -> io::Result<Output> {
    #[cfg(unix)]
    {
        io::stdout().flush()?;
        let real = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Box::new(std::fs::File::from(real)))
    }
    #[cfg(not(unix))]
    Ok(Box::new(io::stdout()))
}

/// Returns when the input ends or the deployment closes.
pub async fn serve(live: Arc<Live>, input: impl Read + Send + 'static, output: Output) -> io::Result<()> {
    let ((to_rmcp, rmcp_input), (rmcp_output, from_rmcp)) =
        (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
    let (to_rmcp, from_rmcp) = (SyncIoBridge::new(to_rmcp), SyncIoBridge::new(from_rmcp));
    let output = Arc::new(Mutex::new(output));
    // A thread of its own: a read of stdin cannot be cancelled, and would keep the runtime from ending.
    std::thread::Builder::new().spawn({
        let (live, output) = (live.clone(), output.clone());
        move || pass_requests(&live, BufReader::new(input), to_rmcp, &output)
    })?;
    let writer = tokio::task::spawn_blocking(move || {
        BufReader::new(from_rmcp).split(b'\n').try_for_each(|line| write_line(&output, line?))
    });

    let transport =
        Unwrapping(AsyncRwTransport::new_server(rmcp_input, rmcp_output).with_max_line_length(usize::MAX));
    // Stopping rmcp cancels its requests, so the running ones end first.
    let (stop, served) = (CancellationToken::new(), live.clone());
    let _stopper = AbortOnDropHandle::new(tokio::spawn({
        let stop = stop.clone();
        async move {
            served.closing.cancelled().await;
            served.drain().await;
            stop.cancel();
        }
    }));
    match Handler::new(live, false).serve_with_ct(transport, stop).await {
        Ok(service) => drop(service.waiting().await?),
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {}
        Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
            return Err(io::Error::other(
                "the client's first message was neither `initialize` nor a request with `_meta`",
            ));
        }
        Err(error) => return Err(io::Error::other(error.to_string())),
    }
    writer.await?.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn write_line(output: &Mutex<Output>, mut line: Vec<u8>) -> io::Result<()> {
    line.push(b'\n');
    let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
    output.write_all(&line).and_then(|()| output.flush())
}

fn pass_requests(
    served: &Live,
    mut input: impl BufRead,
    mut rmcp: impl Write,
    output: &Mutex<Output>,
) -> io::Result<()> {
    loop {
        let (limit, mut line) = (served.pipeline.load().table.config.limits.request_size, Vec::new());
        if input.by_ref().take(limit as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if line.last() == Some(&b'\n') {
            line.pop();
        } else if line.len() > limit {
            let id = skip_line(&line, &mut input)?;
            let error = json!({ "code": -32600, "message": super::http::too_large(limit) });
            write_line(output, json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string().into())?;
            continue;
        }
        let wrapped = replace_arguments(&line, |arguments| json!({ RAW_KEY: arguments.get() }).to_string());
        rmcp.write_all(&wrapped.unwrap_or(line))?;
        rmcp.write_all(b"\n")?;
    }
}

/// Drops the rest of a line that is too long. Its request's id is at its start or at its end.
fn skip_line(start: &[u8], input: &mut impl BufRead) -> io::Result<Option<Value>> {
    #[derive(Deserialize)]
    struct Identified {
        id: Value,
    }
    const KEPT: usize = 256;
    let mut end = start[start.len().saturating_sub(KEPT)..].to_vec();
    while input.by_ref().take(1 << 16).read_until(b'\n', &mut end)? > 0 && end.last() != Some(&b'\n') {
        end.drain(..end.len().saturating_sub(KEPT));
    }
    // The members before a comma, or after one, are an object of their own only at the top level.
    let commas = |text: &[u8]| (0..text.len()).filter(|&at| text[at] == b',').collect::<Vec<_>>();
    let (start, end) = (&start[..start.len().min(KEPT)], &end[end.len().saturating_sub(KEPT)..]);
    let heads = commas(start).into_iter().map(|at| [&start[..at], b"}"].concat());
    let tails = commas(end).into_iter().map(|at| [b"{", &end[at + 1..]].concat());
    Ok(heads
        .chain(tails)
        .find_map(|object| serde_json::from_slice::<Identified>(&object).ok())
        .map(|found| found.id))
}

/// Moves the arguments' text from under [`RAW_KEY`] to the request's extensions.
struct Unwrapping<T>(T);

impl<T: Transport<RoleServer>> Transport<RoleServer> for Unwrapping<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let mut message = self.0.receive().await?;
        if let ClientJsonRpcMessage::Request(request) = &mut message
            && let ClientRequest::CallToolRequest(call) = &mut request.request
            && let Some(Value::String(text)) =
                call.params.arguments.as_mut().and_then(|all| all.remove(RAW_KEY))
            && let Ok(raw) = RawValue::from_string(text)
        {
            call.extensions.insert(RawArguments(raw.into()));
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.0.close()
    }
}
