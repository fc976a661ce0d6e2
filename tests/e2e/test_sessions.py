"""Sessions beside each other and beside cameras. The unit tests have the rest."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from camera_rig import PATIENT
from live import until

ROWS = "SELECT frame, track_id, label, round(box.x) FROM detect($1) ORDER BY ALL"
ENDLESS = """WITH RECURSIVE r(n) AS (SELECT 1::BIGINT UNION ALL SELECT n + 1 FROM r)
  SELECT max(n) FROM r"""


def test_sessions_scan_video_at_once(server, clip):
    paths = [str(clip(f"{frames}.mp4", frames=frames)) for frames in (20, 30)] * 2
    threads = server.rows("SELECT current_setting('threads')")
    with ThreadPoolExecutor(len(paths)) as pool:
        together = list(pool.map(lambda path: server.rows(ROWS, parameters=[path]), paths))
    assert [rows[-1][0] for rows in together] == [20, 30, 20, 30]
    assert together[:2] == together[2:] == [server.rows(ROWS, parameters=[p]) for p in paths[:2]]
    assert server.rows("SELECT current_setting('threads')") == threads


def test_a_session_pictures_only_its_own_scans(server, clip):
    picture = "SELECT hex(snapshot($1, $2::TIMESTAMP))[:4]"
    moment = ["clip", "1970-01-01 00:00:01"]
    mine = server.post("/v1/sessions", {}).json["session"]
    server.rows(ROWS, parameters=[str(clip())], session=mine)
    assert server.rows(picture, parameters=moment, session=mine) == [("FFD8",)]
    assert "clip" in server.error(picture, parameters=moment)


def test_a_camera_goes_on_beside_runaways(server, clip):
    server.rows(
        f"""SET memory_limit = '200MB';
        CREATE SOURCE gate FROM $url WITH (loop = true, {PATIENT});
        CREATE MATERIALIZED VIEW seen AS SELECT count(*) AS n FROM gate_frames""",
        parameters={"url": str(clip())},
    )

    def await_frames():
        before = server.rows("SELECT coalesce(max(n), 0) FROM seen")[0][0]
        until(lambda: server.rows(f"FROM seen WHERE n > {before + 3}"))

    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(server.error, ENDLESS, id="endless", timeout_seconds=600)
        try:
            await_frames()
        finally:
            until(lambda: server.request("DELETE", "/v1/queries/endless").status < 300)
        assert endless.result()
    assert "took memory" in server.error("FROM range(1e12::BIGINT) ORDER BY -range")
    await_frames()
    assert server.rows("SELECT count(*) FROM gate_gaps") == [(0,)]


@pytest.mark.unsanitized
def test_one_huge_value_is_stopped(server):
    server.rows("SET memory_limit = '200MB'")
    for value in ("range(3e8::BIGINT)", "repeat('x', 2e9::BIGINT)", "printf('%2000000000d', 1)"):
        assert "took memory" in server.error(f"SELECT len({value})"), value
    server.rows(
        """CREATE SOURCE s (ts BIGINT);
        CREATE MATERIALIZED VIEW v AS SELECT ts, md5(repeat('x', ts)) FROM s;
        INSERT INTO s VALUES (2e9)"""
    )
    assert server.rows("SHOW MATERIALIZED VIEWS")[0][:2] == ("v", "stopped")
    assert server.get("/v1/health").json["process"]["memory_bytes"] < 1e9
    assert server.rows("SELECT len(repeat('x', 1e7::BIGINT))") == [(10**7,)]
