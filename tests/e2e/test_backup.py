"""Backups taken while rows come in, and what restoring one refuses."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from live import until
from serving import serving
from stream_cases import TIES_OF_VIEWS, Case, script, show, shown, templates

BALLAST = "CREATE TABLE ballast AS SELECT hash(i) AS n FROM range(250000) t(i)"
ODDITIES = """
    CREATE TYPE mood AS ENUM ('up', 'down'); CREATE SEQUENCE numbers;
    CREATE TABLE parent (id INTEGER PRIMARY KEY DEFAULT nextval('numbers'),
        name VARCHAR COLLATE NOCASE, feeling mood);
    CREATE TABLE child (parent INTEGER REFERENCES parent (id));
    INSERT INTO parent (name, feeling) VALUES ('Ann', 'up'); INSERT INTO child VALUES (1);
    CREATE ZONE door AS 'LINESTRING(0 0, 10 10)';
    CREATE SOURCE pulse (ts BIGINT, word VARCHAR) WITH (compression = false);
    CREATE MATERIALIZED VIEW beats AS SELECT count(*) AS n, max(ts) AS last FROM pulse;
    CREATE TABLE echoes (ts BIGINT); CREATE RULE echo ON pulse DO INSERT INTO echoes VALUES (NEW.ts)
"""


@pytest.mark.unsanitized
def test_views_carry_on_from_a_backup_taken_under_load(sightline):
    case = Case.draw(7, 32, list(templates())[::40])
    views = [s for query in case.queries for s in query.create("MATERIALIZED VIEW", TIES_OF_VIEWS)]
    work = case.feed(case.events, 3)
    half = len(work) // 2
    acknowledged, done = [0], threading.Event()

    def beat():
        while not done.is_set():
            server.rows(f"INSERT INTO pulse VALUES ({acknowledged[0] + 1}, 'a word to be stored')")
            acknowledged[0] += 1

    with serving(sightline, "--db", "site.db") as server, ThreadPoolExecutor() as pool:
        server.rows(script([ODDITIES, BALLAST, *case.create_sources(), *views, *work[:half]]))
        # So that the commits would make checkpoints all the time.
        server.rows("SET checkpoint_threshold = '2KB'")
        [(token,)] = server.rows("CREATE TOKEN keeper ROLE admin")
        server.token = token
        beating = pool.submit(beat)
        try:
            until(lambda: acknowledged[0] > 3 or beating.done())
            before = acknowledged[0]
            assert sightline.run("backup", "--db", "site.db", "copy.db").status == 0
        finally:
            done.set()
        beating.result()
        # Reading the file must not have cost the server its lock on it.
        taken = sightline.run("restore", "copy.db", "--db", "site.db", "--overwrite")
        assert taken.status == 1 and "stop the server" in taken.stderr
    assert [path.name for path in sightline.folder.glob("copy*")] == ["copy.db"]
    assert (sightline.folder / "copy.db").stat().st_mode & 0o777 == 0o600

    assert sightline.run("restore", "copy.db", "--db", "new.db").status == 0
    with serving(sightline, "--db", "new.db") as server:
        assert server.get("/v1/health").status == 401
        server.token = token
        [(count,)] = server.rows("SELECT count(*) FROM pulse")
        assert count >= before
        server.rows(f"INSERT INTO pulse VALUES ({count + 1}, 'more')")
        assert server.rows("FROM beats") == [(count + 1, count + 1)]
        until(lambda: server.rows("FROM echoes") == [(n + 1,) for n in range(count + 1)])
        server.rows("INSERT INTO parent (name) VALUES ('ANN')")
        assert server.rows("SELECT id FROM parent WHERE name = 'ann'") == [(1,), (2,)]
        assert "foreign key" in server.error("INSERT INTO child VALUES (9)")
        assert len(server.rows("SHOW ZONES")) == 1
    shows = [show("end", name) for name in case.names()]
    found = sightline.rows(script(work[half:] + case.end() + shows), "--db", "new.db")
    assert shown(found) == shown(sightline.rows(script(case.one_shot(case.events) + shows)))


def test_nothing_is_overwritten_unasked_and_no_old_log_is_replayed(sightline):
    folder = sightline.folder

    def refusal(*arguments):
        result = sightline.run(*arguments)
        assert result.status == 1, result
        return result.stderr

    assert "No such file" in refusal("backup", "--db", "site.db", "copy.db")
    assert "in memory" in sightline.error("BACKUP TO 'copy.db'")
    sightline.rows(f"{BALLAST}; CREATE TABLE t AS SELECT 1 AS n", "--db", "site.db")
    with serving(sightline, "--db", "site.db") as server:
        assert server.rows("BACKUP TO 'copy.db'")[0][1] == (folder / "copy.db").stat().st_size
        assert "exists already" in server.error("BACKUP TO 'copy.db'")
        assert "onto itself" in server.error("BACKUP TO 'site.db' WITH (overwrite = true)")
        assert "log" in server.error("BACKUP TO 'site.db.wal' WITH (overwrite = true)")
        assert "No such file" in server.error("BACKUP TO 'nowhere/copy.db'")
        server.rows("INSERT INTO t VALUES (2); BACKUP TO 'copy.db' WITH (overwrite = true)")
        server.rows("INSERT INTO t VALUES (3)")
        server.stop(9)
    assert (folder / "site.db.wal").exists()
    assert "no backup" in refusal("restore", "site.db", "--db", "other.db")
    assert "exists already" in refusal("restore", "copy.db", "--db", "site.db")

    whole = (folder / "copy.db").read_bytes()
    middle = len(whole) // 2
    for broken in (whole[:middle], whole[:middle] + b"rot" + whole[middle + 3 :], b"ts,n\n1,2\n"):
        (folder / "broken.db").write_bytes(broken)
        assert "broken.db" in refusal("restore", "broken.db", "--db", "site.db", "--overwrite")
    assert (folder / "site.db.wal").exists()

    assert sightline.run("restore", "copy.db", "--check").status == 0
    assert sightline.run("restore", "copy.db", "--db", "site.db", "--overwrite").status == 0
    assert sightline.rows("FROM t", "--db", "site.db") == [(1,), (2,)]
    assert not list(folder.glob("*.part*"))
