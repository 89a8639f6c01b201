//! One connection to one server, which is replaced whenever it stops being of use.
//!
//! After a failover the same address leads to another server, and the old connection may go silent,
//! answer `READONLY` or close. A login can fail once. Each of these is fixed by connecting again,
//! so every failure leads to that, except a full Redis, a forbidden command and a Cluster's answers about its slots.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Shared;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::io::AsyncDNSResolver;
use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionAddr, ConnectionInfo, FromRedisValue, RedisError,
    RedisFuture, RedisResult, cmd, pipe,
};

use crate::api::BoxFuture;
use crate::store::change::millis;
use crate::store::replication::WAIT;

/// For connecting, and again for each command.
const TIMEOUT: Duration = Duration::from_secs(2);

/// An attempt to connect. Commands that come while it is under way all wait for this one.
type Connecting = Shared<BoxFuture<'static, RedisResult<Arc<Link>>>>;

pub(super) struct RedisConnection {
    server: ConnectionInfo,
    /// The host names in the config, for which the server's certificate may be.
    names: Arc<[String]>,
    current: Mutex<Option<Connecting>>,
}

/// An open socket.
pub(super) struct Link {
    socket: MultiplexedConnection,
    /// Counts the changes that have asked for their replicas.
    changes: AtomicU64,
    /// How many of them the last `WAIT` has covered, and its answer.
    last_wait: tokio::sync::Mutex<(u64, RedisResult<usize>)>,
}

impl RedisConnection {
    /// Nothing is connected until the first command.
    pub(super) fn new(server: ConnectionInfo, names: Arc<[String]>) -> Self {
        Self { server, names, current: Mutex::default() }
    }

    pub(super) async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        Ok(self.send(command, false).await?.0)
    }

    /// Gives the answer, and the link that it came over. `is_asking` is for a slot that a node is importing.
    ///
    /// It takes a failed command to find out that Redis has restarted or moved, so the command gets
    /// a second try on a new connection. One that timed out does not, as its caller has waited enough.
    pub(super) async fn send<T: FromRedisValue>(
        &self,
        command: &Cmd,
        is_asking: bool,
    ) -> RedisResult<(T, Arc<Link>)> {
        let was_connected =
            self.current.lock().as_ref().is_some_and(|connecting| connecting.peek().is_some());
        match self.send_once(command, is_asking).await {
            Err(error) if was_connected && !error.is_timeout() && is_broken(&error) => {
                self.send_once(command, is_asking).await
            }
            answer => answer,
        }
    }

    async fn send_once<T: FromRedisValue>(
        &self,
        command: &Cmd,
        is_asking: bool,
    ) -> RedisResult<(T, Arc<Link>)> {
        let connecting = self.current.lock().get_or_insert_with(|| self.connect()).clone();
        let answer = async {
            let link = connecting.clone().await?;
            let mut socket = link.socket.clone();
            let answer = if is_asking {
                pipe()
                    .cmd("ASKING")
                    .ignore()
                    .add_command(command.clone())
                    .query_async::<(T,)>(&mut socket)
                    .await?
                    .0
            } else {
                command.query_async(&mut socket).await?
            };
            Ok((answer, link))
        };
        // A late failure of an old connection must not discard a new one.
        answer.await.inspect_err(|error| {
            drop(self.current.lock().take_if(|current| is_broken(error) && current.ptr_eq(&connecting)));
        })
    }

    pub(super) fn disconnect(&self) {
        *self.current.lock() = None;
    }

    fn connect(&self) -> Connecting {
        let attempt: BoxFuture<'static, _> = Box::pin(open(self.server.clone(), self.names.clone()));
        attempt.shared()
    }
}

/// A Cluster or a sentinel can announce an IP address for a server whose certificate has only a name, as on
/// Azure. So that address is also tried under each name that the operator has written.
async fn open(server: ConnectionInfo, names: Arc<[String]>) -> RedisResult<Arc<Link>> {
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(Some(TIMEOUT))
        .set_response_timeout(Some(TIMEOUT));
    let mut socket =
        Client::open(server.clone())?.get_multiplexed_async_connection_with_config(&config).await;
    if let ConnectionAddr::TcpTls { host, port, .. } = server.addr()
        && let Ok(address) = host.parse()
    {
        let config = config.set_dns_resolver(Announced(SocketAddr::new(address, *port)));
        for name in names.iter().filter(|name| *name != host) {
            if socket.as_ref().is_err_and(|error| error.is_io_error() && !error.is_timeout()) {
                let client = Client::open(at(&server, name, *port))?;
                socket = client.get_multiplexed_async_connection_with_config(&config).await;
            }
        }
    }
    Ok(Arc::new(Link { socket: socket?, changes: AtomicU64::new(0), last_wait: (0, Ok(0)).into() }))
}

/// Another server, which is reached and signed in to like this one.
pub(super) fn at(server: &ConnectionInfo, host: &str, port: u16) -> ConnectionInfo {
    let host = host.to_owned();
    server.clone().set_addr(match server.addr() {
        ConnectionAddr::TcpTls { .. } => {
            ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None }
        }
        _ => ConnectionAddr::Tcp(host, port),
    })
}

/// Resolves any name to one address.
struct Announced(SocketAddr);

impl AsyncDNSResolver for Announced {
    fn resolve<'a, 'b: 'a>(
        &'a self,
        _: &'b str,
        _: u16,
    ) -> RedisFuture<'a, Box<dyn Iterator<Item = SocketAddr> + Send + 'a>> {
        Box::pin(std::future::ready(Ok(Box::new(std::iter::once(self.0)) as _)))
    }
}

impl Link {
    /// How many replicas have all that this link has changed so far. It waits for `expected` of them.
    ///
    /// `WAIT` holds up every command behind it, so changes that end together share one.
    pub(super) async fn replicas(&self, expected: usize) -> RedisResult<usize> {
        let own = self.changes.fetch_add(1, Ordering::SeqCst) + 1;
        let mut last_wait = self.last_wait.lock().await;
        if last_wait.0 < own {
            let covered = self.changes.load(Ordering::SeqCst);
            *last_wait = (
                covered,
                cmd("WAIT").arg(expected).arg(millis(WAIT)).query_async(&mut self.socket.clone()).await,
            );
        }
        last_wait.1.clone()
    }
}

fn is_broken(error: &RedisError) -> bool {
    !is_full(error) && !error.is_cluster_error() && error.code() != Some("NOPERM")
}

/// Whether Redis refused the command because it has reached `maxmemory`. Before version 7, a script hides the code.
pub(super) fn is_full(error: &RedisError) -> bool {
    error.code() == Some("OOM")
        || error.detail().is_some_and(|detail| detail.contains("OOM command not allowed"))
}
