//! Sends a command to the node that has its key, and keeps up with which node that is.
//!
//! Each node has a connection of its own, and a task finds the nodes in the background. So a node that is
//! frozen holds up only its own keys.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use futures_util::future::{join_all, select_ok};
use parking_lot::Mutex;
use redis::{
    Cmd, ConnectionAddr, ConnectionInfo, FromRedisValue, IntoConnectionInfo, RedisConnectionInfo,
    RedisResult, cmd,
};
use tokio::sync::watch;

use super::cluster::{self, ALL_SLOTS, NodeAddress};
use super::connection::{RedisConnection, at};
use super::node::{RedisNode, refusal};
use super::sentinel::{self, PrimaryStatus};
use crate::config::store::{ServerConfig, Servers};
use crate::store::replication::OBSERVE_EVERY;

/// How often a Cluster's command is sent on, when its slot has moved.
const MAX_REDIRECTS: usize = 3;

const IS_CLUSTER: &str =
    "the server is a node of a Cluster, and has only some of the keys; write `store.cluster = [URL]`";

/// The primary of each range of slots. Outside a Cluster, one has them all.
type NodeLayout = Vec<(RangeInclusive<u16>, NodeAddress)>;

pub(super) struct Topology {
    form: Mode,
    /// How a primary is reached and signed in to, but for its address.
    login: ConnectionInfo,
    /// The addresses in the config.
    seeds: Vec<NodeAddress>,
    waits_for_replicas: bool,
    nodes: Mutex<HashMap<NodeAddress, Arc<RedisNode>>>,
    /// `None` until it has been looked for once.
    layout: watch::Sender<Option<RedisResult<NodeLayout>>>,
    primary_count: AtomicUsize,
    /// Set by a command that failed, as its slot may have a new primary.
    is_in_doubt: AtomicBool,
}

enum Mode {
    One,
    Cluster,
    Sentinel { sentinels: Vec<RedisConnection>, group: String },
}

/// Reports what is wrong with the URLs. It connects to nothing.
pub(in crate::store) fn check(config: &ServerConfig) -> Result<(), String> {
    Topology::new(config).map(drop).map_err(|error| error.to_string())
}

impl Topology {
    pub(super) fn start(config: &ServerConfig) -> RedisResult<Arc<Self>> {
        let topology = Arc::new(Self::new(config)?);
        tokio::spawn(follow(Arc::downgrade(&topology)));
        Ok(topology)
    }

    fn new(config: &ServerConfig) -> RedisResult<Self> {
        let urls = config.servers.urls().iter().map(|url| url.as_str().into_connection_info());
        let urls = urls.collect::<RedisResult<Vec<_>>>()?;
        let first = urls.first().ok_or_else(|| refusal("there is no URL"))?.clone();
        let seeds: Vec<_> = urls.iter().filter_map(address_of).collect();
        let (form, login) = match &config.servers {
            Servers::One(_) => (Mode::One, first),
            Servers::Cluster(_) => (Mode::Cluster, first),
            Servers::Sentinel { group, database, password, .. } => {
                let connect =
                    |url| RedisConnection::new(signed_in(url, None, password.as_deref()), Arc::default());
                let form = Mode::Sentinel {
                    sentinels: urls.into_iter().map(connect).collect(),
                    group: group.clone(),
                };
                // Redis has a group use TLS on all of its ports, or on none.
                let database =
                    RedisConnectionInfo::default().set_db((*database).try_into().unwrap_or(i64::MAX));
                (form, first.set_redis_settings(database))
            }
        };
        Ok(Self {
            form,
            login: signed_in(login, config.username.as_deref(), config.password.as_deref()),
            seeds,
            waits_for_replicas: config.waits_for_replicas,
            nodes: Mutex::default(),
            layout: watch::Sender::new(None),
            primary_count: AtomicUsize::new(1),
            is_in_doubt: AtomicBool::new(false),
        })
    }

    /// For a command whose effect, if it has one, need not outlast a failover.
    pub(super) async fn ask<T: FromRedisValue>(&self, key: &str, command: &Cmd) -> RedisResult<T> {
        self.send(key, command, false).await
    }

    pub(super) async fn change<T: FromRedisValue>(&self, key: &str, command: &Cmd) -> RedisResult<T> {
        self.send(key, command, true).await
    }

    async fn send<T: FromRedisValue>(&self, key: &str, command: &Cmd, is_change: bool) -> RedisResult<T> {
        let mut address = self.address_for(key).await?;
        let mut is_asking = false;
        for _ in 0..=MAX_REDIRECTS {
            let node = self.node(&address);
            let answer = if is_change {
                node.change(command, is_asking).await
            } else {
                node.connection.send(command, is_asking).await.map(|(answer, _)| answer)
            };
            let Err(error) = &answer else { return answer };
            self.is_in_doubt.store(true, Ordering::Relaxed);
            match error.redirect_node().and_then(|(target, _)| cluster::redirect(target, &address.0)) {
                Some(target) if matches!(self.form, Mode::Cluster) => address = target,
                Some(_) => return Err(refusal(IS_CLUSTER)),
                None => return answer,
            }
            is_asking = error.code() == Some("ASK");
        }
        Err(refusal("the Cluster's nodes do not agree on which has a key"))
    }

    /// The key's node, and how many nodes share the keys.
    pub(super) async fn node_for(&self, key: &str) -> RedisResult<(Arc<RedisNode>, i64)> {
        let node = self.node(&self.address_for(key).await?);
        Ok((node, self.primary_count.load(Ordering::Relaxed).try_into().unwrap_or(1)))
    }

    async fn address_for(&self, key: &str) -> RedisResult<NodeAddress> {
        let mut layouts = self.layout.subscribe();
        let layout = layouts.wait_for(Option::is_some).await;
        let Ok(Some(layout)) = layout.as_deref() else { return Err(refusal("the store is closed")) };
        let slot = cluster::slot(key);
        let range = layout.as_ref().map_err(Clone::clone)?.iter().find(|(slots, _)| slots.contains(&slot));
        range.map(|(_, primary)| primary.clone()).ok_or_else(|| {
            self.is_in_doubt.store(true, Ordering::Relaxed);
            refusal(format!("no node of the Cluster has the slot {slot}"))
        })
    }

    fn node(&self, address: &NodeAddress) -> Arc<RedisNode> {
        let new = || {
            let names = self.seeds.iter().map(|(host, _)| host.clone()).collect();
            Arc::new(RedisNode::new(
                RedisConnection::new(at(&self.login, &address.0, address.1), names),
                self.waits_for_replicas,
            ))
        };
        self.nodes.lock().entry(address.clone()).or_insert_with(new).clone()
    }

    fn primaries(&self) -> Vec<NodeAddress> {
        let layout = self.layout.borrow();
        let mut primaries: Vec<_> =
            layout.iter().flatten().flatten().map(|(_, primary)| primary.clone()).collect();
        primaries.sort_unstable();
        primaries.dedup();
        primaries
    }

    /// If nobody answers, that is no reason to leave primaries that work.
    async fn find_primaries(&self) {
        let known = self.primaries();
        let found = match &self.form {
            Mode::One => Ok(Ok(self.seeds.iter().map(|server| (ALL_SLOTS, server.clone())).collect())),
            Mode::Cluster if !known.is_empty() && !self.is_in_doubt.swap(false, Ordering::Relaxed) => return,
            Mode::Cluster => {
                let ask = |address| {
                    Box::pin(
                        async move { cluster::primaries(&self.node(address).connection, &address.0).await },
                    )
                };
                select_ok(known.iter().chain(&self.seeds).map(ask)).await.map(|(layout, _)| Ok(layout))
            }
            Mode::Sentinel { sentinels, group } => self.find_group(sentinels, group, known.first()).await,
        };
        match found {
            Ok(layout) => drop(self.layout.send_replace(Some(layout))),
            Err(error) if known.is_empty() => drop(self.layout.send_replace(Some(Err(error)))),
            Err(_) => {}
        }
        let primaries = self.primaries();
        self.primary_count.store(primaries.len().max(1), Ordering::Relaxed);
        self.nodes
            .lock()
            .retain(|address, _| [&known, &primaries, &self.seeds].iter().any(|kept| kept.contains(address)));
    }

    /// The inner error is the sentinels' word that there is no primary to write to.
    async fn find_group(
        &self,
        sentinels: &[RedisConnection],
        group: &str,
        known: Option<&NodeAddress>,
    ) -> RedisResult<RedisResult<NodeLayout>> {
        let failing_over = || refusal("the sentinels are choosing a new primary");
        let PrimaryStatus::Primary(primary) = sentinel::primary(sentinels, group).await? else {
            return Ok(Err(failing_over()));
        };
        if known != Some(&primary) {
            // Its replicas must be counted before a failover begins, or the one that is promoted would not be missed.
            if let Err(error) = self.node(&primary).observe().await {
                return Ok(Err(error));
            }
            if !matches!(sentinel::primary(sentinels, group).await, Ok(PrimaryStatus::Primary(still)) if still == primary)
            {
                return Ok(Err(failing_over()));
            }
        }
        Ok(Ok(vec![(ALL_SLOTS, primary)]))
    }

    /// Says what keeps the store from working, or could let a write run twice. It fails if a server does not answer.
    async fn examine(&self) -> RedisResult<()> {
        self.address_for("").await?;
        let nodes: Vec<_> = self.primaries().iter().map(|primary| self.node(primary)).collect();
        let infos = join_all(nodes.iter().map(|node| node.observe()))
            .await
            .into_iter()
            .collect::<RedisResult<Vec<_>>>()?;
        let differs =
            |name, wanted| infos.iter().any(|info| info.text(name).is_some_and(|value| value != wanted));
        if matches!(self.form, Mode::One) && differs("cluster_enabled", "0") {
            let ranges = cluster::primaries(&self.node(&self.seeds[0]).connection, "").await;
            // A Cluster with one primary works as one server does.
            if !ranges.is_ok_and(|ranges| ranges.iter().all(|(_, primary)| *primary == ranges[0].1)) {
                tracing::error!("{IS_CLUSTER}");
            }
        }
        match nodes.iter().find(|node| node.expected_replicas() > 0) {
            Some(node) => {
                node.change::<redis::Value>(cmd("GET").arg(""), false).await.map(drop).or_else(|error| {
                    // In a Cluster that key is another node's, and the first change will tell.
                    if error.is_cluster_error() { Ok(()) } else { Err(error) }
                })
            }
            None if differs("aof_enabled", "1") => {
                tracing::warn!(
                    "Redis forgets recent keys when it restarts; set `appendonly yes` and `appendfsync always`"
                );
                Ok(())
            }
            None => Ok(()),
        }
    }
}

async fn follow(topology: Weak<Topology>) {
    let mut is_first = true;
    while let Some(topology) = topology.upgrade() {
        topology.find_primaries().await;
        for node in topology.primaries().iter().map(|primary| topology.node(primary)) {
            // A replica that leaves while nothing is written then holds up no later change.
            if node.expected_replicas() > 0 {
                tokio::spawn(async move { node.observe_if_due().await });
            }
        }
        if std::mem::take(&mut is_first) {
            tokio::spawn(async move {
                if let Err(error) = topology.examine().await {
                    tracing::warn!(cause = error.to_string(), "the store cannot be used yet");
                }
            });
        } else {
            drop(topology);
        }
        tokio::time::sleep(OBSERVE_EVERY).await;
    }
}

fn address_of(server: &ConnectionInfo) -> Option<NodeAddress> {
    match server.addr() {
        ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
            Some((host.clone(), *port))
        }
        _ => None,
    }
}

/// What the config has beside a URL takes the place of what is in it.
fn signed_in(server: ConnectionInfo, username: Option<&str>, password: Option<&str>) -> ConnectionInfo {
    let mut login = server.redis_settings().clone();
    if let Some(username) = username {
        login = login.set_username(username);
    }
    if let Some(password) = password {
        login = login.set_password(password);
    }
    server.set_redis_settings(login)
}
