//! Which node of a Cluster has which keys.

use std::ops::RangeInclusive;

use redis::{FromRedisValue, RedisResult, Value, cmd};

use super::connection::RedisConnection;
use super::node::refusal;

const SLOTS: u16 = 16_384;
pub(super) const ALL_SLOTS: RangeInclusive<u16> = 0..=SLOTS - 1;

/// A host and a port.
pub(super) type NodeAddress = (String, u16);

pub(super) fn slot(key: &str) -> u16 {
    let tag = key.split_once('{').and_then(|(_, rest)| rest.split_once('}')).map(|(tag, _)| tag);
    crc16::State::<crc16::XMODEM>::calculate(tag.filter(|tag| !tag.is_empty()).unwrap_or(key).as_bytes())
        % SLOTS
}

/// The primary of each range of slots, as the node at `asked` sees it.
pub(super) async fn primaries(
    connection: &RedisConnection,
    asked: &str,
) -> RedisResult<Vec<(RangeInclusive<u16>, NodeAddress)>> {
    let ranges: Vec<Vec<Value>> = connection.ask(cmd("CLUSTER").arg("SLOTS")).await?;
    let primary = |range: &Vec<Value>| {
        let [first, last, primary, ..] = &range[..] else { return None };
        let [host, port, ..] = primary.as_sequence()? else { return None };
        let host = Option::<String>::from_redis_value_ref(host).ok()?;
        let number = |value| u16::from_redis_value_ref(value).ok();
        Some((number(first)?..=number(last)?, address(&host.unwrap_or_default(), number(port)?, asked)))
    };
    let primaries: Vec<_> = ranges.iter().filter_map(primary).collect();
    if primaries.is_empty() { Err(refusal("the Cluster has no slots yet")) } else { Ok(primaries) }
}

/// Where the `MOVED` or `ASK` of the node at `asked` points.
pub(super) fn redirect(target: &str, asked: &str) -> Option<NodeAddress> {
    let (host, port) = target.rsplit_once(':')?;
    Some(address(host.trim_matches(['[', ']']), port.parse().ok()?, asked))
}

/// A node names no host for one that is reached as it is itself.
fn address(host: &str, port: u16, asked: &str) -> NodeAddress {
    (if host.is_empty() { asked } else { host }.to_owned(), port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_those_of_the_cluster_specification() {
        assert_eq!(slot("123456789"), 0x31C3);
        assert_eq!(slot("a{123456789}{b}"), 0x31C3);
        assert_ne!(slot("{}{123456789}"), 0x31C3);
    }
}
