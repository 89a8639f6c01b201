"""The store's file on a disk that is full or read-only. It mounts such disks, so it needs a mount namespace."""

import re
import signal
from contextlib import suppress
from pathlib import Path

from wire import call, expect, outcome, wait_until

from load import Load, add, await_outcome
from servers import PLAIN_CLIENT, Scene, await_log, run, run_scenarios


def small_disk(scene: Scene) -> tuple[Path, str]:
    disk = scene.folder / "disk"
    disk.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=8m", "none", disk)
    scene.callback(run, "umount", "--lazy", disk)
    return disk, f'{{ file = "{disk}/mcp.store" }}'


def fill(disk: Path) -> Path:
    with suppress(OSError):
        (disk / "ballast").write_bytes(bytes(9 << 20))
    return disk / "ballast"


def the_disk_fills_up_and_is_freed(scene: Scene) -> None:
    disk, store = small_disk(scene)
    server = scene.serve(store)
    await_outcome(server, "before", "ran")
    ballast = fill(disk)
    refused = next(key for key in map(str, range(2000)) if add(server, key) == "unavailable")
    wait_until("the log names the cause", lambda: re.search("disk is full|No space left", server.log()) is not None)
    assert add(scene.serve(store), "before") in ("replayed", "unavailable")
    ballast.unlink()
    await_outcome(server, refused, "ran")
    await_outcome(server, "before", "replayed")
    notes = expect(call(server.url, "notes_list", {}), "ran")["structuredContent"]["result"]
    assert len(notes) == len(set(notes)), notes


def the_disk_is_full_at_the_first_start(scene: Scene) -> None:
    disk, store = small_disk(scene)
    ballast = fill(disk)
    server = scene.serve(store)
    await_log(server, "No space left")
    assert add(server, "key") == "unavailable"
    ballast.unlink()
    await_outcome(server, "key", "ran")
    assert [file.name for file in disk.iterdir()] == ["mcp.store"]


def the_folder_is_read_only(scene: Scene) -> None:
    disk, store = small_disk(scene)
    with scene.serve(store) as server:
        await_outcome(server, "key", "ran")
    scene.servers.clear()
    run("mount", "-o", "remount,ro", disk)
    for file in store, store.replace("mcp.store", "new.store"):
        server = scene.serve(file)
        await_log(server, "Read-only file system")
        assert [add(server, key) for key in ("key", "other")] == ["unavailable"] * 2
        expect(call(server.url, "notes_list", {}), "ran")


def one_caller_cannot_fill_a_small_disk(scene: Scene) -> None:
    _, store = small_disk(scene)
    greedy = scene.serve(store, keys='default_caller.subject = "greedy"\nconfirm = "client"')
    modest = scene.serve(store)

    def erase(number: int) -> str:
        return outcome(
            call(greedy.url, "jobs_erase", {"what": "x" * 5000, "idempotency_key": str(number)}, **PLAIN_CLIENT)
        )

    assert any(erase(number) == "unavailable" for number in range(2000))
    assert [add(modest, "key") for _ in range(2)] == ["ran", "replayed"]


def one_of_two_processes_is_frozen_and_thawed(scene: Scene) -> None:
    servers = [scene.serve(f'{{ file = "{scene.folder}/mcp.store" }}') for _ in range(2)]
    with Load(servers) as load:
        for _ in range(5):
            servers[0].process.send_signal(signal.SIGSTOP)
            assert add(servers[1], "0.0") in ("replayed", "unavailable")
            servers[0].process.send_signal(signal.SIGCONT)
            load.await_progress()


run_scenarios(
    [
        the_disk_fills_up_and_is_freed,
        the_disk_is_full_at_the_first_start,
        the_folder_is_read_only,
        one_caller_cannot_fill_a_small_disk,
        one_of_two_processes_is_frozen_and_thawed,
    ]
)
