"""A server left to itself: a full disk, failed sources, kills, stops, and systemd."""

import os
import resource
import select
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

import pytest

from camera_rig import PATIENT, Group, free_ports
from clips import ffmpeg
from live import until
from program import HANG_SECONDS, Program
from receivers import LineReceiver
from serving import serving
from subscribing import subscribed
from test_crashes import can_mount
from web_camera import web_camera

ROOT = Path(__file__).resolve().parents[2]
MB = 1_000_000
COUNTED = """CREATE SOURCE s (ts BIGINT, word VARCHAR);
    CREATE MATERIALIZED VIEW counted AS
        SELECT count(*) AS n, count(DISTINCT word) AS words FROM s"""


def state(server):
    """None while it is not listening."""
    with suppress(OSError, HTTPException):
        return server.get("/health").json.get("state")
    return None


def word(number):
    return f"word number {number} " * 300


def ingest(server, number):
    row = [{"ts": number, "word": word(number)}]
    return server.post("/v1/streams/s/rows", row, {"Idempotency-Key": str(number)})


def assert_holds(server, count):
    assert server.rows("FROM s ORDER BY ts") == [(n, word(n)) for n in range(count)]
    assert server.rows("FROM counted") == [(count, count)]


@pytest.fixture
def small_disk(sightline):
    """A server whose database is on a disk of 48 MB, and the folder as it sees it."""
    if not can_mount(sightline.folder):
        pytest.skip("needs to mount a tmpfs, with unshare -rm")
    (sightline.folder / "disk").mkdir()
    script = sightline.folder / "confined"
    mount = 'mount -t tmpfs -o size=48000000 none disk && exec "$@"'
    script.write_text(f'#!/bin/sh\nexec unshare -rm sh -c \'{mount}\' sh "$PROGRAM" "$@"\n')
    script.chmod(0o755)
    confined = Program(script, sightline.folder, sightline.cache, sightline.env["SIGHTLINE_MODEL"])
    arguments = ("--db", "disk/site.db", "--disk-reserve", "16MB")
    with serving(confined, *arguments, env={"PROGRAM": sightline.path}) as server:
        yield server, Path(f"/proc/{server.process.pid}/cwd/disk")


def fill(folder, leaving):
    with (folder / "filler").open("ab") as file:
        size = file.tell() + shutil.disk_usage(folder).free - leaving
        os.posix_fallocate(file.fileno(), 0, size)


@pytest.mark.unsanitized
def test_ingest_pauses_before_the_disk_is_full_and_resumes(small_disk):
    server, folder = small_disk
    [port] = free_ports(1)
    server.rows(f"""{COUNTED};
        CREATE SOURCE wire (ts BIGINT) FROM 'tcp://127.0.0.1:{port}'
            WITH (ack = true, format = 'csv', header = false);
        CREATE SOURCE quiet (ts TIMESTAMP) WITH (idle = '20 ms'); INSERT INTO quiet VALUES (now());
        CREATE TABLE notes AS SELECT 1 AS n;
        CREATE TABLE bulk AS SELECT hash(i) AS n FROM range(1200000) t(i); CHECKPOINT""")
    assert ingest(server, 0).status == 200
    fill(folder, 15 * MB)

    assert (server.get("/health").status, state(server)) == (503, "paused")
    health = server.get("/v1/health").json
    assert health["disk"]["full"] and "resumes by itself" in health["troubles"][0]["message"]
    for reply in (
        ingest(server, 1),
        server.sql("INSERT INTO s VALUES (1, '')"),
        server.sql("INSERT INTO notes VALUES (2)"),
        server.sql("CREATE MATERIALIZED VIEW more AS FROM s"),
    ):
        assert (reply.status, reply.error["code"]) == (503, "paused")
    assert "MB free" in server.error("BACKUP TO 'disk/copy.db'")
    with socket.create_connection(("127.0.0.1", port), HANG_SECONDS) as sender:
        sender.sendall(b"7\n")
        until(lambda: ("wire", "paused") in [row[:2] for row in server.rows("SHOW SOURCES")])
        assert not select.select([sender], [], [], 0)[0]
        # Its senders are being turned away, so its watermark must not run on without them.
        quiet = server.rows("SHOW SOURCES")[2]
        assert_holds(server, 1)
        time.sleep(0.1)
        assert server.rows("SHOW SOURCES")[2] == quiet and quiet[0] == "quiet"
        server.rows("DELETE FROM notes; ALTER SOURCE wire SET (retention = 100); DROP TABLE bulk")
        assert sender.makefile().readline() == "1\n"
    assert ingest(server, 1).status == 200
    assert_holds(server, 2)
    assert server.rows("FROM wire") == [(7,)]
    assert "opening the database again" not in server.log


@pytest.mark.unsanitized
def test_a_camera_s_state_follows_it_while_ingest_is_paused(small_disk, tmp_path):
    server, folder = small_disk
    ffmpeg("-f", "lavfi", "-i", "color=gray:160x120", "-frames:v", 1, tmp_path / "gray.jpg")
    with web_camera([(tmp_path / "gray.jpg").read_bytes()]) as web:
        group = Group(server, "site", {"gate": web.url("open")}, PATIENT)
        group.await_rows("gate", suffix="_frames", count=1)
        fill(folder, 15 * MB)
        assert group.await_trouble("gate", "disk has room")["state"] == "paused"
        web.is_on = False
        until(lambda: group.status("gate")["state"] == "down")
        assert "The camera gate is down" in server.get("/v1/health").text
        web.is_on = True
        group.await_trouble("gate", "disk has room")
        (folder / "filler").unlink()
        group.await_rows("gate", "AND reason = 'down' AND end_ts NOTNULL", "_gaps", 1)
        until(lambda: group.status("gate")["state"] == "running")
        group.check_history()


@pytest.mark.unsanitized
@pytest.mark.parametrize("write", ["UPDATE notes SET note = repeat('b', 100000)", "CHECKPOINT"])
def test_a_write_that_fails_is_recovered_from_once_there_is_room(small_disk, write):
    server, folder = small_disk
    server.rows(f"{COUNTED}; CREATE TABLE notes (note VARCHAR); INSERT INTO notes VALUES ('a')")
    assert ingest(server, 0).status == 200
    fill(folder, 0)
    assert "No space left" in server.error(write)
    assert server.get("/v1/health").json["disk"]["failed"]
    assert ingest(server, 1).status == 503
    if write != "CHECKPOINT":
        assert_holds(server, 1)

    (folder / "filler").unlink()
    until(lambda: state(server) in ("ok", "degraded"))
    assert ingest(server, 1).status == 200
    assert_holds(server, 2)
    assert server.rows("FROM notes") == [("a",)]


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_commit_of_rows_that_fails_damages_none(sightline):
    with serving(sightline, "--db", "site.db") as server:
        server.rows(COUNTED)
        assert ingest(server, 0).status == 200
        end = (sightline.folder / "site.db.wal").stat().st_size
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (end + 100, -1))
        # The server may begin to open the database again before it has answered.
        with suppress(OSError, HTTPException):
            assert ingest(server, 1).status != 200
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
        until(lambda: state(server) in ("ok", "degraded"))
        assert "File too large" in server.log
        assert [ingest(server, number).status for number in (1, 2)] == [200, 200]
        assert_holds(server, 3)


def test_acknowledged_rows_outlive_kills(sightline):
    acknowledged = 0

    def produce():
        nonlocal acknowledged
        with suppress(OSError, HTTPException):
            while ingest(server, acknowledged).status == 200:
                acknowledged += 1

    sightline.rows(COUNTED, "--db", "site.db")
    for goal in (3, 10, 20):
        with serving(sightline, "--db", "site.db") as server, ThreadPoolExecutor() as pool:
            producing = pool.submit(produce)
            until(lambda: acknowledged >= goal or producing.done())  # noqa: B023
            server.stop(signal.SIGKILL)
    with serving(sightline, "--db", "site.db") as server:
        assert acknowledged >= 20 and ingest(server, acknowledged).status == 200
        assert_holds(server, acknowledged + 1)


def test_a_source_that_failed_is_tried_again(sightline):
    [port] = free_ports(1)
    create = f"CREATE SOURCE wire (ts BIGINT) FROM 'tcp://127.0.0.1:{port}'"
    assert sightline.sql(create, "--db", "site.db").status == 0
    with (
        socket.create_server(("127.0.0.1", port)) as squatter,
        serving(sightline, "--db", "site.db") as server,
    ):
        until(lambda: "in use" in str(server.get("/v1/health").json["troubles"]))
        squatter.close()
        until(lambda: "the source wire runs again" in server.log)
        assert server.rows("SHOW SOURCES")[0][:2] == ("wire", "running")


def test_it_stops_cleanly_whatever_is_under_way_and_tells_systemd(sightline):
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        socket.create_server(("127.0.0.1", 0)) as silent,
        LineReceiver() as absent,
        ThreadPoolExecutor() as pool,
    ):
        systemd.bind("")
        systemd.settimeout(HANG_SECONDS)
        env = {"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode(), "WATCHDOG_USEC": 400000}
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        flags = ("--db", "site.db", "--stop-timeout", 200, "--memory-limit", "1GiB")
        with serving(sightline, *flags, env=env) as server:
            assert server.rows("SELECT current_setting('memory_limit')") == [("1.0 GiB",)]
            news = set()
            until(lambda: news.add(systemd.recv(99)) or news >= {b"READY=1", b"WATCHDOG=1"})
            heard = pool.submit(lambda: until(lambda: systemd.recv(99) == b"STOPPING=1"))
            server.rows(f"""{COUNTED}; INSERT INTO s VALUES (1, 'one');
                CREATE SOURCE stalled FROM 'rtsp://{address}/a' WITH (timeout = '10 minutes');
                CREATE SINK deaf FROM s INTO 'http://{address}/' WITH (timeout = '10 minutes');
                CREATE SINK dead FROM s INTO 'tcp://127.0.0.1:{absent.port}'""")
            pool.submit(server.sql, "SELECT sum(hash(i)) FROM range(1e15::BIGINT) t(i)")
            with subscribed(server, "s", "after=0") as subscriber:
                assert subscriber.values(1) == [1]
                assert server.stop() == 0
            heard.result()
    assert not (sightline.folder / "site.db.wal").exists()


@pytest.mark.unsanitized
def test_a_stop_that_hangs_is_cut_short(sightline):
    [port] = free_ports(1)
    with serving(sightline, "--db", "site.db", "--threads", 1, "--stop-timeout", 1) as server:
        server.rows(f"""CREATE SOURCE wire (ts BIGINT) FROM 'tcp://127.0.0.1:{port}'
                WITH (format = 'csv', header = false);
            CREATE TABLE seen (n HUGEINT);
            CREATE RULE slow ON wire DO INSERT INTO seen
                SELECT sum(hash(i, NEW.ts)) FROM range(1e15::BIGINT) t(i)""")
        with socket.create_connection(("127.0.0.1", port)) as sender:
            sender.sendall(b"1\n")
            until(lambda: server.get("/v1/health").json["engine"] == "busy")
        assert server.stop() == 0


@pytest.mark.unsanitized
def test_the_systemd_unit(program_path, tmp_path):
    cmake = shutil.which("cmake", path=ROOT / ".deps/libs/bin") or shutil.which("cmake")
    built = (program_path.parent / "cmake_install.cmake").exists()
    if not (cmake and built and shutil.which("systemd-analyze")):
        pytest.skip("needs systemd-analyze, CMake and the build folder")
    prefix = tmp_path / "a prefix"
    install = [cmake, "--install", program_path.parent, "--component", "service"]
    subprocess.run([*install, "--prefix", prefix], check=True, capture_output=True)
    verify = [
        "systemd-analyze",
        "verify",
        "--man=no",
        prefix / "lib/systemd/system/sightline.service",
    ]
    assert b"a prefix/bin/sightline" in subprocess.run(verify, capture_output=True).stderr
    (prefix / "bin").mkdir()
    (prefix / "bin" / "sightline").symlink_to(program_path)
    result = subprocess.run(verify, capture_output=True)
    assert result.returncode == 0 and b"sightline" not in result.stderr, result.stderr
