"""The store on a real Postgres: its first start, its connections, and no write twice whatever happens to it."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from processes import run_suite
from proxy import Proxy
from wire import wait_until

from load import Load, add, await_outcome
from servers import PgBouncer, Postgres, Scene, await_log, certify, hand_over, run_scenarios

PASSWORD = "a/b#c%41?d@e"


def start_together(scene: Scene, url: str) -> None:
    with ThreadPoolExecutor(5) as threads:
        servers = list(threads.map(lambda _: scene.serve(f'"{url}"'), range(5)))
        outcomes = list(threads.map(lambda server: add(server, "first"), servers))
    assert sorted(outcomes) == ["ran"] + ["replayed"] * 4, outcomes
    for server in servers:
        assert "WARN" not in server.log() and "ERROR" not in server.log()


def await_standby(primary: Postgres) -> None:
    following = "SELECT state FROM pg_stat_replication WHERE application_name = 'walreceiver' AND flush_lsn IS NOT NULL"
    wait_until("the standby follows", lambda: primary.sql(following) == "streaming")


def the_suite_passes(scene: Scene) -> None:
    postgres = scene.enter_context(Postgres())
    start_together(scene, postgres.url)
    run_suite(f'{{ url = "{postgres.url}", max_size = "8MiB" }}')


def the_suite_passes_behind_pgbouncer(scene: Scene) -> None:
    postgres = scene.enter_context(Postgres("default_transaction_isolation=serializable"))
    pooler = scene.enter_context(PgBouncer(postgres))
    start_together(scene, pooler.url)
    run_suite(f'{{ url = "{pooler.url}", max_size = "8MiB" }}')


def expired_rows_are_deleted(scene: Scene) -> None:
    postgres = scene.enter_context(Postgres())
    server = scene.serve(f'"{postgres.url}"', keys='idempotency_ttl = "1ms"')
    for number in range(20):
        await_outcome(server, str(number), "ran")
    wait_until("only the format's row is left", lambda: postgres.sql("SELECT count(*) FROM mcp_store") == "1")


def a_table_that_is_wrong_is_no_empty_store(scene: Scene) -> None:
    postgres = scene.enter_context(Postgres())
    for change, cause in [
        ("UPDATE mcp_store SET value = '2' WHERE key = 'format'", "has format version"),
        ("TRUNCATE mcp_store", "has lost its row"),
        ("DROP TABLE mcp_store", "does not exist"),
    ]:
        server = scene.serve(f'"{postgres.url}"')
        await_outcome(server, "key", "ran")
        postgres.sql(change)
        assert [add(server, key) for key in ("key", "other")] == ["unavailable"] * 2
        await_log(server, cause)
        postgres.sql("DROP TABLE IF EXISTS mcp_store")


def a_user_who_may_not_create_tables_signs_in_with_any_password(scene: Scene) -> None:
    postgres = scene.enter_context(Postgres())
    postgres.sql(f"CREATE USER mcp PASSWORD '{PASSWORD}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    store = f'{{ url = "postgres://mcp@127.0.0.1:{postgres.port}/postgres", password = "${{PASSWORD}}" }}'
    server = scene.serve(store, {"PASSWORD": PASSWORD})
    await_log(server, "permission denied")
    table = Path("mcp-runtime/src/store/postgres/table.sql").read_text()
    postgres.sql(f"{table} GRANT SELECT, INSERT, UPDATE, DELETE ON mcp_store TO mcp")
    await_outcome(server, "key", "ran")


def a_standby_that_the_user_cannot_watch_stops_keyed_writes(scene: Scene) -> None:
    postgres = scene.enter_context(Postgres())
    postgres.sql("CREATE USER mcp PASSWORD 'word'; GRANT CREATE ON SCHEMA public TO mcp")
    url = f"postgres://mcp:word@127.0.0.1:{postgres.port}/postgres"
    scene.enter_context(Postgres(follows=postgres.port))
    await_standby(postgres)
    server = scene.serve(f'"{url}"')
    assert add(server, "key") == "unavailable"
    await_log(server, "grant the user `pg_read_all_stats`")
    await_outcome(scene.serve(f'{{ url = "{url}", wait_for_replicas = false }}'), "other", "ran")
    postgres.sql("GRANT pg_read_all_stats TO mcp")
    await_outcome(server, "key", "ran")


def tls_is_as_sslmode_says(scene: Scene) -> None:
    plain, folder = scene.enter_context(Postgres()), scene.folder
    certify(folder, "DNS:localhost")
    hand_over(folder)
    hand_over(folder / "server.key")
    secure = scene.enter_context(
        Postgres("ssl=on", f"ssl_cert_file={folder}/server.pem", f"ssl_key_file={folder}/server.key")
    )
    (secure.data / "pg_hba.conf").write_text("hostssl all all all trust\n")
    secure.process.send_signal(signal.SIGHUP)
    ours, strange = (f"sslrootcert={folder}/{name}.pem" for name in ("authority", "stranger"))
    for number, (postgres, host, query, trusted, expected) in enumerate(
        [
            (secure, "127.0.0.1", "", "stranger", "ran"),
            (secure, "127.0.0.1", "sslmode=require", "stranger", "ran"),
            (secure, "127.0.0.1", "sslmode=disable", "stranger", "unavailable"),
            (secure, "127.0.0.1", f"sslmode=verify-ca&{ours}", "stranger", "ran"),
            (secure, "127.0.0.1", f"sslmode=require&{strange}", "authority", "unavailable"),
            (secure, "127.0.0.1", f"sslmode=verify-full&{ours}", "stranger", "unavailable"),
            (secure, "localhost", f"sslmode=verify-full&{ours}", "stranger", "ran"),
            (secure, "localhost", "sslmode=verify-full", "authority", "ran"),
            (secure, "localhost", "sslmode=verify-full", "stranger", "unavailable"),
            (plain, "127.0.0.1", "sslmode=require", "stranger", "unavailable"),
        ]
    ):
        url = f"postgres://postgres@{host}:{postgres.port}/postgres?{query}"
        server = scene.serve(f'"{url}"', {"SSL_CERT_FILE": f"{folder}/{trusted}.pem"})
        if expected == "ran":
            await_outcome(server, str(number), expected)
        else:
            assert add(server, str(number)) == expected, url
        server.kill()


def it_is_restarted_and_crashes(scene: Scene) -> None:
    # So set, it loses the last second at a crash, unless a transaction says otherwise.
    postgres = scene.enter_context(Postgres("synchronous_commit=off", "wal_writer_delay=1s"))
    with Load([scene.serve(f'"{postgres.url}"') for _ in range(2)]) as load:
        for how in signal.SIGINT, signal.SIGQUIT, signal.SIGQUIT:
            postgres.stop(how)
            postgres.start()
            load.await_progress()


def it_is_frozen_behind_pgbouncer(scene: Scene) -> None:
    postgres = scene.enter_context(Postgres())
    pooler = scene.enter_context(PgBouncer(postgres))
    with Load([scene.serve(f'"{url}"') for url in (postgres.url, pooler.url)]) as load:
        postgres.signal_all(signal.SIGSTOP)
        wait_until("writes are refused", lambda: load.outcomes["unavailable"] >= 12)
        postgres.signal_all(signal.SIGCONT)


def fail_over(scene: Scene, is_synchronous: bool) -> None:
    """The standby is cut off first, so it lacks whatever the primary has acknowledged alone."""
    primary = scene.enter_context(Postgres(*["synchronous_standby_names=*"] * is_synchronous))
    wire = scene.enter_context(Proxy(primary.port))
    standby = scene.enter_context(Postgres(follows=int(wire.address.split(":")[1])))
    await_standby(primary)
    url = f"postgres://postgres@127.0.0.1:{primary.port},127.0.0.1:{standby.port}/postgres"
    with Load([scene.serve(f'"{url}"') for _ in range(2)]):
        wire.silence()
        time.sleep(1.5)
        primary.stop(signal.SIGQUIT)
        standby.sql("SELECT pg_promote()")


def it_fails_over_to_an_asynchronous_standby(scene: Scene) -> None:
    fail_over(scene, is_synchronous=False)


def it_fails_over_to_a_synchronous_standby(scene: Scene) -> None:
    fail_over(scene, is_synchronous=True)


def it_goes_on_without_a_standby_that_has_died(scene: Scene) -> None:
    primary = scene.enter_context(Postgres())
    standby = scene.enter_context(Postgres(follows=primary.port))
    await_standby(primary)
    server = scene.serve(f'"{primary.url}"')
    with Load([server]):
        standby.kill()
    await_log(server, "goes on with 0 of its 1 replicas")


run_scenarios(
    [
        it_is_frozen_behind_pgbouncer,
        it_fails_over_to_an_asynchronous_standby,
        it_fails_over_to_a_synchronous_standby,
        it_is_restarted_and_crashes,
        it_goes_on_without_a_standby_that_has_died,
        the_suite_passes,
        the_suite_passes_behind_pgbouncer,
        expired_rows_are_deleted,
        a_table_that_is_wrong_is_no_empty_store,
        a_user_who_may_not_create_tables_signs_in_with_any_password,
        a_standby_that_the_user_cannot_watch_stops_keyed_writes,
        tls_is_as_sslmode_says,
    ]
)
