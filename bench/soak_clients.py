"""The soak's site, the clients that load it, and the checks that it must pass."""

import json
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from measure import BenchError
from soak_processes import BROKEN, Server

CAMERAS = ["gate", "yard"]
SENSORS = ["north", "south"]
RETENTION_SECONDS = 120
BATCHES_PER_SECOND = 2
SPIKE = 990

# By name: the column of time, what the view reads, and its query.
VIEWS = {
    "entries": ("ts", ["site_frames"], "FROM crossings(site, 'middle')"),
    "seen": (
        "window_start",
        ["site_frames"],
        "SELECT window_start, camera, label, count(DISTINCT track_id) AS objects "
        "FROM tumble(site, ts, INTERVAL 5 SECONDS) GROUP BY ALL",
    ),
    "levels": (
        "window_start",
        ["north"],
        "SELECT window_start, sensor, count(*) AS readings, sum(value) AS total "
        "FROM hop(north, ts, INTERVAL 2 SECONDS, INTERVAL 10 SECONDS) GROUP BY ALL",
    ),
    "pairs": (
        "ts",
        SENSORS,
        "SELECT n.ts, n.serial AS north, s.serial AS south FROM north n JOIN south s "
        "ON n.value = s.value AND s.ts BETWEEN n.ts AND n.ts + INTERVAL 1 SECOND",
    ),
    "jumps": (
        "ts",
        ["south"],
        "FROM south MATCH_RECOGNIZE (PARTITION BY sensor ORDER BY ts MEASURES b.ts AS ts, "
        "b.serial AS serial PATTERN (a b) WITHIN INTERVAL 5 SECONDS "
        "DEFINE a AS value < 200, b AS value > 800)",
    ),
}


def deploy_file(media_url: str) -> str:
    kept = f"retention = '{RETENTION_SECONDS} seconds'"
    cameras = ", ".join(f"('{name}', '{media_url}/{name}')" for name in CAMERAS)
    statements = [
        f"CREATE OR REPLACE TABLE list AS FROM (VALUES {cameras}) t(camera, url)",
        f"CREATE SOURCE site FROM (FROM list) WITH ({kept}, record = 'recordings', record_{kept})",
        "CREATE ZONE middle AS 'LINESTRING(240 0, 240 360)'",
    ]
    for name in SENSORS:
        statements += [
            f"CREATE SOURCE {name} (ts TIMESTAMP, serial BIGINT, sensor VARCHAR, value INTEGER) "
            f"WITH ({kept})",
            f"CREATE MATERIALIZED VIEW {name}_totals AS "
            f"SELECT count(*) AS n, sum(serial) AS serials FROM {name}",
        ]
    for name, (_, _, query) in VIEWS.items():
        statements += [f"CREATE MATERIALIZED VIEW {name} WITH ({kept}) AS {query}"]
    statements += [
        "CREATE TABLE spikes (serial BIGINT)",
        f"CREATE RULE spike ON north WHEN NEW.value >= {SPIKE} "
        "DO INSERT INTO spikes VALUES (NEW.serial)",
        "CREATE RULE alert ON entries COOLDOWN INTERVAL 20 SECONDS DO SAVE CLIP",
        "CREATE SINK report FROM levels INTO 'levels.jsonl'",
    ]
    return ";\n".join(statements) + ";\n"


def value_of(serial: int) -> int:
    return serial * 2654435761 % 2**32 % 1000


class Load:
    """All the clients of one server. Each is a thread, which carries on when the server is back."""

    def __init__(self, server: Server, batch_rows: int, seed: int) -> None:
        self.server, self.batch_rows = server, batch_rows
        self.random = random.Random(seed)
        self.producing, self.running = True, True
        self.acknowledged = dict.fromkeys(SENSORS, 0)
        self.received = dict.fromkeys(SENSORS, 0)
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.producers = [self._start(self._produce, name) for name in SENSORS]
        for name in SENSORS:
            self._start(self._subscribe, name)
        self._start(self._poll, "")
        self._start(self._check_now_and_then, "")

    def _start(self, work: Callable[[str], None], name: str) -> threading.Thread:
        def run() -> None:
            try:
                work(name)
            except Exception as error:
                self.faults.append(f"{work.__name__} {name}: {error!r}")

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _send(self, name: str, rows: list[dict[str, object]]) -> None:
        """Until it is acknowledged, under one key."""
        key = {"Idempotency-Key": f"{name}-{rows[0]['serial']}"}
        while True:
            with (
                suppress(*BROKEN),
                self.server.open(f"/v1/streams/{name}/rows", rows, key) as reply,
            ):
                receipt = json.loads(reply.read())
                if reply.status == 200 and receipt["accepted"] == len(rows):
                    self.counts["repeats"] += receipt["repeated"]
                    return
                if reply.status != 503:
                    raise BenchError(f"{reply.status}: {receipt}")
            time.sleep(0.1)

    def _produce(self, name: str) -> None:
        last = datetime.min
        while self.producing:
            start = max(last, datetime.now(UTC).replace(tzinfo=None))
            first = self.acknowledged[name] + 1
            rows: list[dict[str, object]] = []
            for serial in range(first, first + self.batch_rows):
                last = start + timedelta(microseconds=serial - first + 1)
                row = {"ts": str(last), "serial": serial, "sensor": f"sensor {serial % 7}"}
                rows.append(row | {"value": value_of(serial)})
            self._send(name, rows)
            self.acknowledged[name] += len(rows)
            time.sleep(1 / BATCHES_PER_SECOND)

    def _subscribe(self, name: str) -> None:
        """It hangs up now and then, and goes on from its last id as a browser does."""
        last_id = "0"
        while self.running:
            hang_up_at = time.monotonic() + self.random.uniform(1, 10)
            path = f"/v1/streams/{name}/events"
            with (
                suppress(*BROKEN),
                self.server.open(path, None, {"Last-Event-ID": last_id}) as reply,
            ):
                if reply.status not in (200, 503):
                    raise BenchError(f"{reply.status}: {reply.read()!r}")
                self.counts["connections"] += 1
                fields: dict[bytes, bytes] = {}
                while time.monotonic() < hang_up_at and (line := reply.readline()):
                    if line != b"\n":
                        field, _, fields[field] = line.rstrip().partition(b": ")
                        continue
                    if b"data" in fields and b"event" not in fields:
                        self._take_event(name, fields[b"id"].decode(), fields[b"data"])
                    last_id, fields = fields.get(b"id", b"").decode() or last_id, {}
            time.sleep(0.1)

    def _take_event(self, name: str, event_id: str, data: bytes) -> None:
        due = self.received[name] + 1
        if (int(event_id.rpartition("-")[2]), json.loads(data)["serial"]) != (due, due):
            raise BenchError(f"row {due} was due, and {event_id} came: {data!r}")
        self.received[name] = due

    def _poll(self, _: str) -> None:
        """As an open console and Prometheus would."""
        paths = ["/v1/health", "/v1/cameras", "/metrics", "/v1/alerts", "/"]
        paths += [f"/v1/cameras/{CAMERAS[0]}/frame?width=320", f"/v1/cameras/{CAMERAS[1]}/snapshot"]
        queries = [
            "SHOW CAMERAS",
            "SELECT label, count(*) FROM site GROUP BY ALL",
            "FROM site_gaps",
        ]
        while self.running:
            with suppress(*BROKEN):
                path = self.random.choice(paths)
                with self.server.open(path) as reply:
                    body = reply.read()
                if reply.status not in (200, 404, 503):
                    raise BenchError(f"{path}: {reply.status}: {body!r}")
                self.server.rows(self.random.choice(queries))
                self.counts["requests"] += 2
            time.sleep(0.5)

    def _check_now_and_then(self, _: str) -> None:
        while self.running:
            time.sleep(20)
            with suppress(*BROKEN):
                if self.running:
                    self.check_stored()
                    self.check_views()

    def check_stored(self) -> None:
        """What is left of each source is an unbroken run, up to the last acknowledged."""
        for name in SENSORS:
            due = self.acknowledged[name]
            [[count, distinct, span, last]] = self.server.rows(
                "SELECT count(*), count(DISTINCT serial), "
                "coalesce(max(serial) - min(serial) + 1, 0), "
                f"coalesce(max(serial), 0) FROM {name}"
            )
            if not count == distinct == span or last < due:
                self.faults.append(f"{name}: {count} rows, {distinct} of {span}, {last} of {due}")
        twice = "SELECT camera, frame FROM site_frames GROUP BY ALL HAVING count(*) > 1"
        if doubled := self.server.rows(twice):
            self.faults.append(f"frames are stored twice: {doubled[:5]}")

    def check_views(self) -> None:
        """Over the time that is final, and whose input retention has not yet touched."""
        watermarks = {row[0]: row[4] for row in self.server.rows("SHOW MATERIALIZED VIEWS")}
        for name, (column, inputs, query) in VIEWS.items():
            times = ", ".join(f"(SELECT max(ts) FROM {each})" for each in inputs)
            within = (
                f"{column} >= greatest({times}) - INTERVAL {RETENTION_SECONDS // 2} SECONDS "
                f"AND {column} < least({times}) - INTERVAL 15 SECONDS "
                f"AND {column} < '{watermarks[name] or 'infinity'}'"
            )
            rows = self.server.rows(
                f"SELECT 1, * FROM {name} WHERE {within} "
                f"UNION ALL SELECT 0, * FROM ({query}) WHERE {within}"
            )
            kept, fresh = (Counter(str(r[1:]) for r in rows if r[0] == side) for side in (1, 0))
            self.counts[f"compared {name}"] += fresh.total()
            if kept != fresh:
                more, less = list(kept - fresh)[:3], list(fresh - kept)[:3]
                self.faults.append(f"{name} has {more}, and lacks {less}, against its query")

    def _await(self, what: str, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 60
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.2)
        if not condition():
            self.faults.append(f"gave up waiting for {what}")

    def finish(self) -> None:
        """With the server up. Checks all that was ever acknowledged, by what outlasts retention."""
        self.producing = False
        self._await(
            "the producers", lambda: not any(map(threading.Thread.is_alive, self.producers))
        )
        self._await("the subscribers", lambda: self.received == self.acknowledged)
        self._await("the sink", lambda: self.server.rows("SHOW SINKS")[0][4] == 0)
        self._await(
            "the cameras",
            lambda: (
                {row[0] for row in self.server.rows("SELECT state FROM cameras()")} == {"running"}
            ),
        )
        self.running = False
        self.check_stored()
        self.check_views()
        for name, count in self.acknowledged.items():
            if self.server.rows(f"FROM {name}_totals") != [[count, count * (count + 1) // 2]]:
                self.faults.append(f"the totals of {name} are not those of {count} rows")
        spikes = [[n] for n in range(1, self.acknowledged["north"] + 1) if value_of(n) >= SPIKE]
        if self.server.rows("FROM spikes ORDER BY serial") != spikes:
            self.faults.append("the rule has not fired just once for each spike")
        lines = (self.server.folder / "levels.jsonl").read_text().splitlines()
        delivered = self.server.rows("SHOW SINKS")[0][3]
        if [json.loads(line)["sightline_id"] for line in lines] != list(range(1, delivered + 1)):
            self.faults.append("the sink's file has not each row just once")
        self.counts.update(spikes=len(spikes), delivered=delivered)
        self.counts["gaps"] = self.server.rows("SELECT sum(gaps) FROM cameras()")[0][0]
        self.counts["alerts"] = self.server.rows("SELECT count(*) FROM sightline.alerts")[0][0]
        self.faults += [
            f"{name} had no row to compare" for name in VIEWS if not self.compared(name)
        ]

    def compared(self, view: str) -> int:
        return self.counts[f"compared {view}"]
