//! Opens the addresses of the deployments and of their metrics, and serves on them.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::registry::Registry;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::cli::error::CommandError;
use crate::cli::output::say;
use crate::cli::served;
use crate::deployment::table::Table;
use crate::metrics::Metrics;
use crate::running::RunningDeployment;
use crate::transport::http::server;
use crate::transport::routes::{DeploymentRoutes, PortRoutes};

/// How many connections may wait to be accepted.
const BACKLOG: u32 = 4096;
const METRICS_READ_TIMEOUT: Duration = Duration::from_secs(30);

/// Binds every address, says where each deployment is, and only then serves. Gives a task for each
/// address, which ends after `stop`.
pub(super) fn listen(
    deployments: &[Arc<RunningDeployment>],
    stop: &CancellationToken,
) -> Result<Vec<JoinHandle<()>>, CommandError> {
    raise_file_limit();
    let mut ports = Ports::default();
    for deployment in deployments {
        ports.add(deployment)?;
    }
    ports.announcements.into_iter().for_each(say);
    let mut servers = Vec::new();
    for DeploymentPort { listener, routes, read_timeout, .. } in ports.of_deployments {
        servers.push(tokio::spawn(server::serve(listener, routes, read_timeout, stop.clone())));
    }
    for MetricsPort { listener, registry, .. } in ports.of_metrics {
        servers.push(tokio::spawn(server::serve(listener, registry, METRICS_READ_TIMEOUT, stop.clone())));
    }
    Ok(servers)
}

/// The addresses that are bound so far. Deployments that name the same one share it.
#[derive(Default)]
struct Ports {
    of_deployments: Vec<DeploymentPort>,
    of_metrics: Vec<MetricsPort>,
    /// The lines to say once all addresses are bound.
    announcements: Vec<String>,
}

struct DeploymentPort {
    /// The address as it was asked for, which may have port 0.
    address: SocketAddr,
    listener: TcpListener,
    routes: PortRoutes,
    /// The shortest among its deployments, since headers are read before the path is known.
    read_timeout: Duration,
}

struct MetricsPort {
    address: SocketAddr,
    listener: TcpListener,
    registry: Registry,
    metrics: Metrics,
}

impl Ports {
    fn add(&mut self, deployment: &Arc<RunningDeployment>) -> Result<(), CommandError> {
        let generation = deployment.current();
        let config = generation.config();
        let Some(address) = config.network.listen else { return Ok(()) };
        let port = self.deployment_port(&config.name, address)?;
        port.routes.add(DeploymentRoutes::new(deployment, false));
        port.read_timeout = port.read_timeout.min(config.limits.read_timeout);
        let local_address = port.listener.local_addr()?;
        config.network.local_address.get_or_init(|| local_address);
        self.announcements.push(announce(&generation.pipeline.table, local_address));

        if let Some(address) = config.network.metrics {
            let metrics = self.metrics_at(address)?;
            generation.pipeline.shared.metrics.get_or_init(|| metrics);
        }
        Ok(())
    }

    /// Finds or binds an address for the deployment `name`. Port 0 is never shared.
    fn deployment_port(
        &mut self,
        name: &str,
        address: SocketAddr,
    ) -> Result<&mut DeploymentPort, CommandError> {
        let ports = &mut self.of_deployments;
        if let Some(index) = ports.iter().position(|port| port.address == address && address.port() != 0) {
            return Ok(&mut ports[index]);
        }
        let listener = bind(name, address)?;
        let index = ports.len();
        ports.push(DeploymentPort {
            address,
            listener,
            routes: PortRoutes::default(),
            read_timeout: Duration::MAX,
        });
        Ok(&mut ports[index])
    }

    /// Finds or binds an address for metrics, and gives the counters that it shows.
    fn metrics_at(&mut self, address: SocketAddr) -> Result<Metrics, CommandError> {
        if let Some(port) = self.of_metrics.iter().find(|port| port.address == address) {
            return Ok(port.metrics.clone());
        }
        let listener = bind("metrics_listen", address)?;
        self.announcements.push(format!("metrics: http://{}/metrics (Prometheus)", listener.local_addr()?));
        let mut registry = Registry::default();
        let metrics = Metrics::new(&mut registry);
        self.of_metrics.push(MetricsPort { address, listener, registry, metrics: metrics.clone() });
        Ok(metrics)
    }
}

/// `name` says in an error what the address was for.
fn bind(name: &str, address: SocketAddr) -> Result<TcpListener, CommandError> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    bind().map_err(|error| {
        CommandError::Failed(match error.kind() {
            std::io::ErrorKind::AddrInUse => {
                format!("`{name}` cannot listen on {address}: the port is in use; stop what holds it, or choose another with `listen` or `--listen`")
            }
            _ => format!("`{name}` cannot listen on {address}: {error}"),
        })
    })
}

fn announce(table: &Table, address: SocketAddr) -> String {
    let config = &table.config;
    let public =
        config.network.public_url.as_ref().map(|url| format!(", public at {url}")).unwrap_or_default();
    let url = config.network.local_url(address);
    let approvals = config.writes.approvals.as_ref().map(|_| {
        let base = config.network.public_url.as_ref().unwrap_or(&url);
        format!(", approvals at {}/approvals", base.trim_end_matches('/'))
    });
    let sign_in =
        config.access.auth.sign_in().map(|sign_in| format!(", sign-in with {}", sign_in.provider.name()));
    let rest = config.network.rest_path.as_ref().map(|path| format!(", REST at http://{address}{path}/docs"));
    format!(
        "{}: {url} ({}){public}{}{}{}",
        config.name,
        served::summary(table, !config.access.auth.identifies()),
        sign_in.unwrap_or_default(),
        approvals.unwrap_or_default(),
        rest.unwrap_or_default()
    )
}

/// Many systems start a process with room for only 1,024 connections and files.
fn raise_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(u64::MAX).min(65_536);
        setrlimit(
            Resource::Nofile,
            Rlimit { current: limit.current.map(|current| current.max(wanted)), ..limit },
        )
        .ok();
    }
}
