//! An accepted connection that does not wait for ever for its client to read, and that closes
//! without destroying its last answer.
//!
//! A limit on each write would let a client keep an answer's memory by reading a little now and
//! then. A limit on the whole answer would cut off a large one on a slow line. So the client runs up
//! a debt: the time that the server waits for it adds to the debt, and the bytes that it takes pay
//! it off. The connection is reset when the debt reaches the timeout. While there is nothing to
//! write, no time counts. `unsent.rs` can end the wait sooner.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep, timeout};

use super::unread::MAX_DISCARDED;
use super::unsent::{BlockedWrite, UNSENT};

/// The bytes that pay off one second of waiting. A client that reads this fast is never cut off.
const MIN_BYTES_PER_SECOND: u32 = 16 * 1024;

/// Lingering ends when the client has sent nothing for this long.
const LINGER_SILENCE: Duration = Duration::from_secs(5);

/// An answer up to this size is copied into one piece, which the system sends faster than its head and its body.
const MAX_JOINED: usize = 1024;

pub(super) struct Socket {
    stream: TcpStream,
    timeout: Duration,
    debt: Debt,
    /// The size of the answer that is being written. All of it stays in memory until its last byte is out.
    answer_size: usize,
    blocked: Option<Blocked>,
}

/// A write that waits for the client to read.
struct Blocked {
    since: Instant,
    /// Ends the wait when the client's debt reaches the timeout.
    timer: Pin<Box<Sleep>>,
    listed: BlockedWrite,
}

/// How far a client is behind one that reads at the lowest rate.
#[derive(Default)]
struct Debt(Duration);

impl Debt {
    /// Reading fast earns no credit, so a client that stops is always cut off within the timeout.
    fn settle(&mut self, waited: Duration, bytes_taken: usize) {
        let paid = Duration::from_secs(bytes_taken as u64) / MIN_BYTES_PER_SECOND;
        self.0 = (self.0 + waited).saturating_sub(paid);
    }
}

impl Socket {
    pub(super) fn new(stream: TcpStream, timeout: Duration) -> Self {
        stream.set_nodelay(true).ok();
        Self { stream, timeout, debt: Debt::default(), answer_size: 0, blocked: None }
    }

    /// Ends our side, and discards what the client still sends until it ends its own.
    ///
    /// Closing a socket that has unread input resets the connection. A client that is still sending
    /// would then see an error, and not the refusal that it was sent.
    pub(super) async fn linger(mut self) {
        let discard = async {
            self.stream.shutdown().await.ok()?;
            let mut buffer = Vec::with_capacity(16 * 1024);
            let mut discarded = 0;
            while discarded <= MAX_DISCARDED {
                buffer.clear();
                match timeout(LINGER_SILENCE, self.stream.read_buf(&mut buffer)).await.ok()?.ok()? {
                    0 => break,
                    read => discarded += read as u64,
                }
            }
            Some(())
        };
        timeout(self.timeout, discard).await.ok();
    }

    /// Passes on the result of a write, or an error if the client has made it wait for too long.
    fn limit(
        &mut self,
        context: &mut Context<'_>,
        length: usize,
        write: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        self.answer_size = self.answer_size.max(length);
        if let Poll::Ready(written) = write {
            let waited = self.blocked.take().map_or(Duration::ZERO, |blocked| blocked.since.elapsed());
            let written = written?;
            self.debt.settle(waited, written);
            if written == length {
                self.answer_size = 0;
            }
            return Poll::Ready(Ok(written));
        }
        let blocked = self.blocked.get_or_insert_with(|| Blocked {
            since: Instant::now(),
            timer: Box::pin(sleep(self.timeout.saturating_sub(self.debt.0))),
            listed: UNSENT.add(self.answer_size),
        });
        if blocked.timer.as_mut().poll(context).is_pending() && !blocked.listed.must_give_up(context) {
            return Poll::Pending;
        }
        self.blocked = None;
        // Without a reset, the system would keep the unsent bytes and go on offering them.
        self.stream.set_zero_linger().ok();
        tracing::debug!("a connection is reset, because its client does not read its answers");
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.limit(context, bytes.len(), write)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let size = slices.iter().map(|slice| slice.len()).sum();
        if size <= MAX_JOINED {
            let mut joined = [0; MAX_JOINED];
            let mut end = 0;
            for slice in slices {
                joined[end..][..slice.len()].copy_from_slice(slice);
                end += slice.len();
            }
            return self.poll_write(context, &joined[..end]);
        }
        let write = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        self.limit(context, size, write)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn only_a_client_below_the_lowest_rate_runs_up_a_debt() {
        for (bytes_per_second, seconds_behind) in [(0, 60), (8 * 1024, 30), (16 * 1024, 0), (1 << 20, 0)] {
            let mut debt = Debt::default();
            (0..60).for_each(|_| debt.settle(SECOND, bytes_per_second));
            assert_eq!(debt.0, SECOND * seconds_behind);
        }
    }

    #[test]
    fn reading_fast_earns_no_credit() {
        let mut debt = Debt::default();
        debt.settle(Duration::ZERO, 1 << 30);
        debt.settle(SECOND, 0);
        assert_eq!(debt.0, SECOND);
    }
}
