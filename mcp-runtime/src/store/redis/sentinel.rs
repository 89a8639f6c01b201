//! Asks the sentinels which server is the primary of their group.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;
use redis::{RedisResult, cmd};

use super::cluster::NodeAddress;
use super::connection::RedisConnection;
use super::node::refusal;

/// A sentinel that is silent must not delay the news of a failover.
const TIMEOUT: Duration = Duration::from_secs(1);

/// What one sentinel says.
struct View {
    primary: NodeAddress,
    /// It rises with each failover.
    epoch: u64,
    is_failing_over: bool,
}

pub(super) enum PrimaryStatus {
    Primary(NodeAddress),
    /// The old primary takes writes for several seconds more, and then forgets them.
    FailingOver,
}

/// All are asked, since at first only the one that leads a failover knows of it.
pub(super) async fn primary(sentinels: &[RedisConnection], group: &str) -> RedisResult<PrimaryStatus> {
    let answers = join_all(sentinels.iter().map(|sentinel| view(sentinel, group))).await;
    let views = || answers.iter().flatten();
    let Some(latest) = views().max_by_key(|view| (view.epoch, !view.is_failing_over)) else {
        return Err(answers
            .into_iter()
            .find_map(Result::err)
            .unwrap_or_else(|| refusal("there is no sentinel")));
    };
    let is_leaving = views().any(|view| view.is_failing_over && view.primary == latest.primary);
    Ok(if is_leaving { PrimaryStatus::FailingOver } else { PrimaryStatus::Primary(latest.primary.clone()) })
}

async fn view(sentinel: &RedisConnection, group: &str) -> RedisResult<View> {
    let answer = tokio::time::timeout(TIMEOUT, sentinel.ask(cmd("SENTINEL").arg("MASTERS"))).await;
    let groups: Vec<HashMap<String, String>> =
        answer.inspect_err(|_| sentinel.disconnect()).map_err(std::io::Error::from)??;
    let view = |facts: &HashMap<String, String>| {
        facts.get("name").filter(|name| *name == group)?;
        Some(View {
            primary: (facts.get("ip")?.clone(), facts.get("port")?.parse().ok()?),
            epoch: facts.get("config-epoch")?.parse().ok()?,
            is_failing_over: facts.get("flags")?.contains("failover_in_progress"),
        })
    };
    groups.iter().find_map(view).ok_or_else(|| refusal(format!("the sentinels watch no group `{group}`")))
}
