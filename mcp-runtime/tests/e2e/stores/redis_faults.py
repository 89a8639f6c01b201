"""The store on Redis under load through failovers, and on servers that are set up as managed services are."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from processes import Node, free_port
from wire import wait_until

from load import Load, add, await_outcome
from servers import Scene, await_log, certify, run, run_scenarios

PASSWORD = "a/b#c%41?d@e"
LOGIN = 'username = "mcp", password = "${PASSWORD}"'
ENVIRONMENT = {"PASSWORD": PASSWORD}


def node(scene: Scene, *settings: str) -> Node:
    started = scene.enter_context(Node(*settings))
    started.ask("acl", "setuser", "mcp", "resetpass", f">{PASSWORD}")
    return started


def cluster(nodes: list[Node]) -> None:
    run("redis-cli", "--cluster", "create", *(f"127.0.0.1:{one.port}" for one in nodes), "--cluster-yes")
    wait_until("the Cluster is up", lambda: all("cluster_state:ok" in info(one, "cluster", "info") for one in nodes))


def cluster_node(scene: Scene, *settings: str) -> Node:
    # So that the others go on while one is frozen.
    return node(scene, "cluster-enabled yes", f"cluster-port {free_port()}", "cluster-node-timeout 120000", *settings)


def info(server: Node, *command: str) -> str:
    return run("redis-cli", "-p", str(server.port), *command)


def group(scene: Scene) -> tuple[list[Node], list[Node], str]:
    """A primary with two replicas, three sentinels, and the `store` for them."""
    primary = node(scene)
    replicas = [node(scene, f"replicaof 127.0.0.1 {primary.port}") for _ in range(2)]
    wait_until("the replicas follow", lambda: all("connected" in replica.ask("role") for replica in replicas))
    watch = [f"sentinel monitor shop 127.0.0.1 {primary.port} 2", "sentinel announce-ip 127.0.0.1"]
    watch += [f"user watcher on >{PASSWORD} +sentinel|masters"]
    sentinels = [scene.enter_context(Node(*watch, is_sentinel=True)) for _ in range(3)]
    wait_until(
        "the sentinels have met", lambda: all(len(one.ask("sentinel", "sentinels", "shop")) == 2 for one in sentinels)
    )
    urls = json.dumps([f"redis://watcher@127.0.0.1:{one.port}" for one in sentinels])
    return (
        [primary, *replicas],
        sentinels,
        f'{{ sentinels = {urls}, sentinel_password = "${{PASSWORD}}", group = "shop", {LOGIN} }}',
    )


def a_planned_failover_of_a_group(scene: Scene) -> None:
    nodes, sentinels, store = group(scene)
    with Load([scene.serve(store, ENVIRONMENT) for _ in range(2)]):
        sentinels[-1].ask("sentinel", "failover", "shop")
        wait_until("a replica is promoted", lambda: any(one.ask("role")[0] == "master" for one in nodes[1:]))
        time.sleep(3)


def an_idle_group_gets_no_new_connection(scene: Scene) -> None:
    nodes, sentinels, store = group(scene)
    await_outcome(scene.serve(store, ENVIRONMENT), "key", "ran")

    def connections() -> int:
        stats = [info(one, "info", "stats") for one in nodes + sentinels]
        return sum(int(own.split("total_connections_received:")[1].split()[0]) for own in stats)

    # Until the sentinels have made all their own.
    time.sleep(3)
    before = connections()
    time.sleep(4)
    assert connections() - before == len(nodes + sentinels), "more than this check's own"


def a_replica_is_promoted_while_the_primary_still_answers(scene: Scene) -> None:
    primary = node(scene)
    replicas = [node(scene, f"replicaof 127.0.0.1 {primary.port}") for _ in range(2)]
    wait_until("the replicas follow", lambda: all("connected" in replica.ask("role") for replica in replicas))
    server = scene.serve(f'{{ url = "{url(primary)}", {LOGIN} }}', ENVIRONMENT)
    await_outcome(server, "before", "ran")
    replicas[0].ask("replicaof", "no", "one")
    assert add(server, "meanwhile") == "unavailable"
    # Nobody has moved the address, so it was no failover.
    await_outcome(server, "meanwhile", "ran")
    await_log(server, "goes on with 1 of its 2 replicas")


def a_user_who_may_not_wait_is_told_so(scene: Scene) -> None:
    primary = node(scene)
    replica = node(scene, f"replicaof 127.0.0.1 {primary.port}")
    wait_until(
        "the replica follows", lambda: "state=online" in info(primary, "info") and "connected" in replica.ask("role")
    )
    primary.ask("acl", "setuser", "mcp", "-wait")
    server = scene.serve(f'{{ url = "{url(primary)}", {LOGIN} }}', ENVIRONMENT)
    await_log(server, "allow `WAIT`")
    assert add(server, "refused") == "unavailable"
    await_outcome(
        scene.serve(f'{{ url = "{url(primary)}", {LOGIN}, wait_for_replicas = false }}', ENVIRONMENT), "key", "ran"
    )


def a_server_that_may_evict_takes_no_key(scene: Scene) -> None:
    evicting = node(scene, "maxmemory-policy volatile-lru")
    server = scene.serve(f'{{ url = "{url(evicting)}", {LOGIN} }}', ENVIRONMENT)
    await_log(server, "set `maxmemory-policy noeviction`")
    assert add(server, "key") == "unavailable"
    evicting.ask("config", "set", "maxmemory-policy", "noeviction")
    await_outcome(server, "key", "ran")


def url(server: Node) -> str:
    return f"redis://127.0.0.1:{server.port}"


def a_frozen_node_fails_only_its_own_keys(scene: Scene) -> None:
    nodes = [cluster_node(scene) for _ in range(3)]
    cluster(nodes)
    store = f"{{ cluster = {json.dumps([url(one) for one in nodes])}, {LOGIN} }}"
    keys = [f"key {number}" for number in range(30)]
    running = scene.serve(store, ENVIRONMENT)
    for key in keys:
        await_outcome(running, key, "ran")
    own = len(nodes[0].ask("keys", "*:write:*"))
    for one in nodes:
        one.ask("flushall")
    nodes[0].process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(len(keys)) as threads:
        for server, expected in (running, "ran"), (scene.serve(store, ENVIRONMENT), "replayed"):
            outcomes = list(threads.map(add, [server] * len(keys), keys))
            assert sorted(outcomes) == [expected] * (len(keys) - own) + ["unavailable"] * own, outcomes


def slots_move_and_a_replica_takes_over(scene: Scene) -> None:
    nodes = [cluster_node(scene) for _ in range(3)]
    cluster(nodes)
    ids = [info(one, "cluster", "myid") for one in nodes]
    heir = cluster_node(scene)
    run(
        "redis-cli",
        "--cluster",
        "add-node",
        *(f"127.0.0.1:{one.port}" for one in (heir, nodes[0])),
        "--cluster-slave",
        "--cluster-master-id",
        ids[0],
    )
    wait_until("the replica follows", lambda: "connected" in heir.ask("role"))
    store = f'{{ cluster = ["{url(nodes[1])}"], {LOGIN} }}'
    with Load([scene.serve(store, ENVIRONMENT) for _ in range(2)]) as load:
        move = ["--cluster-from", ids[1], "--cluster-to", ids[2], "--cluster-slots", "1000", "--cluster-yes"]
        run("redis-cli", "--cluster", "reshard", f"127.0.0.1:{nodes[1].port}", *move)
        load.await_progress()
        nodes[0].kill()
        heir.ask("cluster", "failover", "takeover")


def a_cluster_announces_addresses_that_its_certificate_lacks(scene: Scene) -> None:
    certify(scene.folder, "DNS:localhost")
    ports = [free_port() for _ in range(3)]
    tls = [f"tls-cert-file {scene.folder}/server.pem", f"tls-key-file {scene.folder}/server.key", "tls-auth-clients no"]
    # Clients are told this port, while the nodes talk among themselves in the clear.
    nodes = [cluster_node(scene, *tls, f"tls-port {port}", f"cluster-announce-port {port}") for port in ports]
    for number, one in enumerate(nodes):
        one.ask("cluster", "addslotsrange", number * 5462, min(number * 5462 + 5461, 16383))
        bus = next(setting for setting in nodes[0].settings if setting.startswith("cluster-port")).split()[1]
        one.ask("cluster", "meet", "127.0.0.1", nodes[0].port, bus)
    wait_until("the Cluster is up", lambda: all("cluster_state:ok" in info(one, "cluster", "info") for one in nodes))
    store = f'{{ cluster = ["rediss://localhost:{ports[0]}"], {LOGIN} }}'
    server = scene.serve(store, ENVIRONMENT | {"SSL_CERT_FILE": f"{scene.folder}/authority.pem"})
    assert {add(server, f"key {number}") for number in range(30)} == {"ran"}
    assert all(one.ask("keys", "*:write:*") for one in nodes)
    assert (
        add(scene.serve(store, ENVIRONMENT | {"SSL_CERT_FILE": f"{scene.folder}/stranger.pem"}), "key") == "unavailable"
    )


def a_plain_url_of_a_cluster_is_named_at_the_start(scene: Scene) -> None:
    nodes = [cluster_node(scene) for _ in range(3)]
    cluster(nodes)
    await_log(scene.serve(f'"{url(nodes[0])}"'), "write `store.cluster")


run_scenarios(
    [
        a_planned_failover_of_a_group,
        an_idle_group_gets_no_new_connection,
        slots_move_and_a_replica_takes_over,
        a_replica_is_promoted_while_the_primary_still_answers,
        a_user_who_may_not_wait_is_told_so,
        a_server_that_may_evict_takes_no_key,
        a_frozen_node_fails_only_its_own_keys,
        a_cluster_announces_addresses_that_its_certificate_lacks,
        a_plain_url_of_a_cluster_is_named_at_the_start,
    ]
)
