"""Rules that NOTIFY 'console' or SAVE CLIP, and the routes of their alerts."""

import pytest

from live import until
from serving import serving
from test_recording import FRAMES, LOOPED, decoded, numbers_shown, runner_clip
from test_render import pictures

BELL = "CREATE SOURCE bell (ts TIMESTAMP, camera TEXT, note TEXT) WITH (lateness = '99 years');"


def alerts(server, query=""):
    reply = server.get(f"/v1/alerts{query}")
    assert reply.status == 200, reply.text
    return reply.json["alerts"]


def check_ranges(server, path):
    whole = server.get(path).body
    size, huge = len(whole), 10**30
    parts = {"4-7": b"ftyp", "-5": whole[-5:], f"-{huge}": whole, f"9-{huge}": whole[9:]}
    for asked, part in parts.items():
        reply = server.get(path, {"Range": f"bytes={asked}"})
        assert (reply.status, reply.body) == (206, part)
    for asked in (f"{size}-", "-0", f"{huge}-"):
        reply = server.get(path, {"Range": f"bytes={asked}"})
        assert (reply.status, reply.headers["Content-Range"]) == (416, f"bytes */{size}")
    for asked in ("7-4", "0-1,4-7", "-", "", "x"):
        assert server.get(path, {"Range": f"bytes={asked}"}).body == whole
    assert server.get(path, {"Range": "bytes=4-7", "If-Range": '"another"'}).body == whole


def test_a_clip_of_a_live_camera_has_the_frames_before_and_after(sightline, tmp_path):
    runner_clip(tmp_path / "gate.mp4")
    with serving(sightline, "--db", "sightline.db") as server:
        assert alerts(server) == []
        server.rows(
            f"CREATE SOURCE gate FROM 'gate.mp4' WITH ({LOOPED}, buffer = '10 minutes');"
            f"CREATE RULE seen ON gate WHEN NEW.frame % {FRAMES} = 10 COOLDOWN INTERVAL 1 DAY "
            "DO SAVE CLIP WITH (before = '350 ms', after = '480 ms')"
        )
        until(lambda: any(alert["has_clip"] for alert in alerts(server)))
        [alert] = alerts(server)
        assert (alert["rule"], alert["camera"], alert["label"]) == ("seen", "gate", "red")
        assert alert["row"]["track_id"] == alert["track_id"] and alert["has_snapshot"]
        assert numbers_shown(decoded(tmp_path, server.get("/v1/alerts/1/snapshot"))) == [10]
        clip = server.get("/v1/alerts/1/clip")
        assert numbers_shown(decoded(tmp_path, clip)) == list(range(5, 18))
        check_ranges(server, "/v1/alerts/1/clip")
        [path] = (tmp_path / "sightline.db.clips").iterdir()
        assert path.read_bytes() == clip.body
        assert server.rows("SHOW RULES")[0][4] == "save clip"
        for absent in ("2/clip", "2/snapshot", "x/clip", "1%20OR%201/snapshot", "9" * 30 + "/clip"):
            assert server.get(f"/v1/alerts/{absent}").status == 404


def test_any_stream_can_call_for_a_clip_of_an_interval(sightline, tmp_path):
    runner_clip(tmp_path / "gate.mp4")
    result = sightline.sql(
        """CREATE SOURCE gate FROM 'gate.mp4' WITH (started_at = '2026-01-05');
        CREATE SOURCE door (start_ts TIMESTAMP, end_ts TIMESTAMP, camera TEXT)
          WITH (time = 'start_ts', lateness = '99 years');
        CREATE RULE opened ON door DO SAVE CLIP INTO 'it''s/here'
          WITH (before = '0 seconds', after = '0 seconds');
        INSERT INTO door VALUES ('2026-01-05 00:00:00.2', '2026-01-05 00:00:00.6', 'gate'),
          ('2026-01-06', '2026-01-06', 'gate'), ('2026-01-05', NULL, '../other'),
          ('2026-01-05', NULL, NULL);
        WAIT;
        SELECT parse_filename(clip), trouble FROM sightline.alerts ORDER BY id"""
    )
    assert result.status == 0 and result.stderr.count("has no clip") == 1, result.stderr
    [(name, _), *lost] = result.rows
    assert name == "gate_20260105_000000.600000_1.mp4"
    assert numbers_shown(pictures(tmp_path / "it's/here" / name)) == list(range(4, 11))
    reasons = ["has no frame in the clip", "no source has a camera", "is NULL"]
    assert all(
        not clip and reason in why for (clip, why), reason in zip(lost, reasons, strict=True)
    )


def test_each_firing_is_one_alert_across_kills(sightline):
    rules = "CREATE RULE a ON bell DO NOTIFY 'console'; CREATE RULE b ON bell DO NOTIFY 'console'"
    for round_ in range(3):
        with serving(sightline, "--db", "site.db") as server:
            if round_ == 0:
                server.rows(BELL + rules)
            server.rows("INSERT INTO bell SELECT '2026-01-05', NULL, '<b>''' FROM range(300)")
            until(
                lambda s=server, n=round_: (
                    s.rows("SELECT count(*) FROM sightline.alerts")[0][0] > 600 * n
                )
            )
            server.stop(9)
    with serving(sightline, "--db", "site.db") as server:
        server.rows("WAIT")
        counts = "SELECT count(*), count(DISTINCT (rule, firing)), max(id) FROM sightline.alerts"
        assert server.rows(counts) == [(1800, 1800, 1800)]
        assert [alert["id"] for alert in alerts(server, "?after=1790&limit=2")] == [1800, 1799]
        [alert] = alerts(server, "?before=2")
        assert alert["row"]["note"] == "<b>'" and not (alert["has_snapshot"] or alert["has_clip"])


def test_old_alerts_go_with_their_clips(server, tmp_path):
    runner_clip(tmp_path / "gate.mp4")
    server.rows(
        BELL + "CREATE SOURCE gate FROM 'gate.mp4' WITH (started_at = '2026-01-05');"
        "CREATE RULE kept ON bell DO SAVE CLIP INTO 'kept' WITH (after = '200 ms');"
        "CREATE RULE brief ON bell DO SAVE CLIP INTO 'brief' "
        "WITH (after = '200 ms', retention = '1 second');"
        "INSERT INTO bell VALUES ('2026-01-05', 'gate', NULL); WAIT"
    )
    until(lambda: [alert["rule"] for alert in alerts(server)] == ["kept"])
    assert [len(list((tmp_path / name).iterdir())) for name in ("kept", "brief")] == [1, 0]
    assert server.rows("SELECT count(*) FROM sightline.alert_snapshots") == [(1,)]


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("columns", "action", "words"),
    [
        ("ts TIMESTAMP", "SAVE CLIP", "a column camera"),
        ("ts INT, camera TEXT", "SAVE CLIP", "a timestamp"),
        ("ts TIMESTAMP, camera TEXT", "SAVE CLIP INTO 's3://x'", "a folder on this machine"),
        ("ts TIMESTAMP, camera TEXT", "SAVE CLIP INTO '/dev/null/x'", "cannot write"),
        ("ts TIMESTAMP, camera TEXT", "SAVE CLIP WITH (before = '1 hour')", "at most 240 s"),
        ("ts INT", "NOTIFY 'console' WITH (before = '1 second')", "before"),
    ],
)
def test_what_is_refused(sightline, columns, action, words):
    result = sightline.sql(f"CREATE SOURCE s ({columns}); CREATE RULE r ON s DO {action}")
    assert result.status == 1 and words in result.message, result.stderr
