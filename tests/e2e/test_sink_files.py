"""Sinks that write files and standard output, and what all sinks have in common."""

import csv
import json
import random
import resource
import time
from xml.etree import ElementTree

import pytest

from live import CSV, live, until
from program import HANG_SECONDS
from receivers import ID, shown

SOURCE = "CREATE SOURCE s (ts BIGINT, note VARCHAR)"
TEXT_FORMATS = ["csv", "jsonl", "xml"]


def insert(first, end, note="'a,\"b\"' || chr(10) || '<c>'"):
    return f"INSERT INTO s SELECT i, {note} FROM range({first}, {end}) r(i)"


def read(path):
    """The rows of a file, which must be well-formed."""
    if path.suffix == ".xml":
        return [{f.get("name"): f.text for f in row} for row in ElementTree.parse(path).getroot()]
    with path.open(newline="") as file:
        if path.suffix == ".csv":
            return list(csv.DictReader(file, strict=True))
        return [json.loads(line) for line in file]


def ids(path):
    return [int(row[ID]) for row in read(path)]


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_a_file_reads_as_the_command_prints_every_type(sightline, tmp_path, name):
    columns = 'row_number() OVER () AS ts, * EXCLUDE (large_enum), \'nan\'::DOUBLE AS "a,""<b"'
    sightline.rows(f"CREATE TABLE t AS SELECT {columns} FROM test_all_types()", "--db", "a.db")
    described = sightline.rows("DESCRIBE t", "--db", "a.db")
    declared = ", ".join(f""""{row[0].replace('"', '""')}" {row[1]}""" for row in described)
    options = "WITH (spreadsheet = false)" if name == "csv" else ""
    sightline.rows(
        f"CREATE SOURCE s ({declared}); CREATE SINK k FROM s INTO 'out.{name}' {options};"
        "INSERT INTO s FROM t",
        "--db",
        "a.db",
    )
    printed = sightline.run("--db", "a.db", "--format", name, "-c", f"SELECT *, ts AS {ID} FROM t")
    assert len(printed.stdout) > 1000
    assert (tmp_path / f"out.{name}").read_bytes().decode() == printed.stdout


def test_formulas_stay_text_in_a_csv_file_but_not_on_standard_output(sightline, tmp_path):
    result = sightline.sql(
        f"{SOURCE}; CREATE SINK k FROM s INTO 'out.csv';"
        "CREATE SINK o FROM s INTO 'stdout' WITH (format = 'csv', header = false);"
        "INSERT INTO s VALUES (-2, '=1+1'), (-1, '@a'), (0, '-1'), (1, 'a=b')"
    )
    assert (tmp_path / "out.csv").read_text() == (
        f'ts,note,{ID}\n-2,"\'=1+1",1\n-1,"\'@a",2\n0,"\'-1",3\n1,a=b,4\n'
    )
    assert result.stdout == "-2,=1+1,1\n-1,@a,2\n0,-1,3\n1,a=b,4\n"


def test_xml_is_whole_with_no_rows_and_on_standard_output(sightline, tmp_path):
    sightline.rows(f"{SOURCE}; CREATE SINK k FROM s INTO 'out.xml'")
    assert read(tmp_path / "out.xml") == []
    result = sightline.sql(
        f"{SOURCE}; CREATE SINK k FROM s INTO 'stdout' WITH (format = 'xml'); {insert(0, 3000)}"
    )
    assert len(ElementTree.fromstring(result.stdout)) == 3000


@pytest.mark.parametrize(("start", "first"), [("'earliest'", 1), ("'latest'", 4), ("2", 2)])
def test_where_a_new_sink_starts(sightline, tmp_path, start, first):
    sink = f"CREATE SINK k FROM s INTO 'out.jsonl' WITH (start = {start})"
    sightline.rows(f"{SOURCE}; {insert(0, 3)}; {sink}", "--db", "a.db")
    sightline.rows(insert(3, 5), "--db", "a.db")
    assert ids(tmp_path / "out.jsonl") == list(range(first, 6))


def test_a_sink_on_a_view_in_place_sends_changes_that_add_up_to_it(sightline, tmp_path):
    sightline.rows(
        f"{SOURCE}; CREATE MATERIALIZED VIEW v AS SELECT note, count(*) n FROM s GROUP BY note;"
        f"{insert(0, 5, 'i % 2')}; CREATE SINK k FROM v INTO 'out.jsonl'; {insert(5, 9, 'i % 3')}",
        "--db",
        "a.db",
    )
    sightline.rows(insert(9, 10, "2"), "--db", "a.db")
    held = set()
    for row in read(tmp_path / "out.jsonl"):
        {"insert": held.add, "delete": held.remove}[row["change"]]((int(row["note"]), row["n"]))
    assert held == {(0, 4), (1, 3), (2, 3)}
    assert sightline.rows("DROP SINK k; DROP MATERIALIZED VIEW v; SHOW SINKS", "--db", "a.db") == []


def test_refresh_sends_the_rows_again_under_new_ids(sightline, tmp_path):
    sightline.rows(
        f"{SOURCE}; CREATE MATERIALIZED VIEW v AS SELECT ts FROM s; {insert(0, 3)};"
        "CREATE SINK k FROM v INTO 'out.jsonl'; WAIT; REFRESH MATERIALIZED VIEW v"
    )
    assert [tuple(row.values()) for row in read(tmp_path / "out.jsonl")] == [
        (i % 3, i + 1) for i in range(6)
    ]


@pytest.mark.parametrize("name", ["csv", "jsonl", "parquet"])
def test_a_source_reads_what_a_sink_wrote(sightline, name):
    sightline.rows(f"{SOURCE}; CREATE SINK k FROM s INTO 'out.{name}'; {insert(0, 3)}")
    path = "out.parquet/*.parquet" if name == "parquet" else f"out.{name}"
    rows = sightline.rows(f"CREATE SOURCE again FROM '{path}'; FROM again")
    assert rows == [(i, 'a,"b"\n<c>') for i in range(3)]


@pytest.mark.parametrize(
    "beside", ["", "CREATE SOURCE e (ts INT) FROM 'e.csv' WITH (follow = true)"]
)
def test_wait_ends_when_standard_output_is_closed(sightline, tmp_path, beside):
    (tmp_path / "e.csv").write_text("ts\n")
    script = f"{SOURCE}; CREATE SINK k FROM s INTO 'stdout'; {insert(0, 20000)}; {beside}; WAIT"
    with sightline.start("-c", script) as process:
        assert json.loads(process.stdout.readline())[ID] == 1
        process.stdout.close()
        assert process.wait(HANG_SECONDS) == 1
        assert b"Broken pipe" in process.stderr.read()


def test_a_sink_delivers_before_it_is_dropped(sightline):
    script = f"{SOURCE}; CREATE SINK k FROM s INTO 'out.parquet'; {insert(0, 3)}; DROP SINK k"
    assert sightline.rows(f"{script}; SELECT count(*) FROM 'out.parquet/*.parquet'") == [(3,)]


def test_a_relative_path_keeps_its_meaning(sightline, tmp_path):
    sightline.rows(f"{SOURCE}; CREATE SINK k FROM s INTO 'out.csv'", "--db", "a.db")
    sightline.folder = tmp_path / "elsewhere"
    sightline.folder.mkdir()
    sightline.rows(insert(0, 2), "--db", "../a.db")
    assert ids(tmp_path / "out.csv") == [1, 2]
    assert list(sightline.folder.iterdir()) == []


@pytest.mark.parametrize("name", [*TEXT_FORMATS, "parquet"])
@pytest.mark.parametrize("options", ["", "WITH (append = true)"])
def test_a_file_of_the_users_is_left_alone(sightline, tmp_path, name, options):
    path = tmp_path / f"mine.{name}"
    path.write_text("my,own\nwork")
    message = sightline.error(f"{SOURCE}; CREATE SINK k FROM s INTO '{path.name}' {options}")
    assert path.name in message or "no option append" in message
    assert path.read_text() == "my,own\nwork"


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_append_adds_to_a_file_of_the_same_shape(sightline, tmp_path, name):
    script = f"{SOURCE}; {insert(0, 2)}; CREATE SINK k FROM s INTO 'out.{name}'"
    sightline.rows(script)
    assert "append = true" in sightline.error(script)
    sightline.rows(f"{script} WITH (append = true)")
    assert ids(tmp_path / f"out.{name}") == [1, 2, 1, 2]


@pytest.mark.parametrize("name", TEXT_FORMATS)
@pytest.mark.parametrize("how", ["moved", "emptied"])
def test_a_rotated_file_is_started_anew(sightline, tmp_path, name, how):
    path, old = tmp_path / f"out.{name}", tmp_path / f"old.{name}"
    with live(sightline, *CSV) as running:
        running.rows(f"{SOURCE}; CREATE SINK k FROM s INTO '{path.name}'; {insert(0, 2)}; WAIT")
        if how == "moved":
            path.rename(old)
        else:
            old.write_bytes(path.read_bytes())
            path.write_bytes(b"")
        running.rows(f"{insert(2, 5)}; WAIT")
        assert (ids(old), ids(path)) == ([1, 2], [3, 4, 5])


@pytest.mark.parametrize("name", TEXT_FORMATS)
@pytest.mark.parametrize("damage", ["none", "cut", "zeros"])
def test_rows_written_before_a_crash_are_completed_not_repeated(sightline, tmp_path, name, damage):
    """An older copy of the database stands in for a cursor that was not saved in time."""
    path, database = tmp_path / f"out.{name}", tmp_path / "a.db"
    sink = f"CREATE SINK k FROM s INTO '{path.name}' WITH (batch_rows = 7)"
    sightline.rows(f"{SOURCE}; {sink}; {insert(0, 5)}", "--db", database)
    before = database.read_bytes()
    sightline.rows(insert(5, 40), "--db", database)
    whole = path.read_bytes()
    database.write_bytes(before)
    cut = whole[: len(whole) * 2 // 3]
    path.write_bytes({"none": whole, "cut": cut, "zeros": cut.ljust(len(whole), b"\0")}[damage])
    sightline.rows(insert(5, 40), "--db", database)
    assert path.read_bytes() == whole


def test_lines_that_someone_added_stay(sightline, tmp_path):
    path = tmp_path / "out.csv"
    sightline.rows(f"{SOURCE}; CREATE SINK k FROM s INTO 'out.csv'", "--db", "a.db")
    path.write_text(path.read_text() + "1,mine,0")
    sightline.rows(insert(1, 2, "'x'"), "--db", "a.db")
    assert path.read_text() == f"ts,note,{ID}\n1,mine,0\n1,x,1\n"


def test_every_file_has_each_row_once_after_sigkill(sightline, tmp_path):
    names = [*TEXT_FORMATS, "parquet"]
    sinks = ";".join(
        f"CREATE SINK k_{name} FROM s INTO 'out.{name}' WITH (batch_wait = '20 ms')"
        for name in names
    )
    sightline.rows(f"{SOURCE} WITH (retention = 0); {sinks}", "--db", "a.db")
    chance = random.Random(1)
    count = 0
    for _ in range(5):
        with live(sightline, *CSV, "--db", "a.db") as running:
            for _ in range(chance.randint(1, 6)):
                running.rows(insert(count, count := count + chance.randint(1, 1500)))
            time.sleep(chance.random() / 30)
    sightline.rows("WAIT", "--db", "a.db")
    for name in TEXT_FORMATS:
        rows = read(tmp_path / f"out.{name}")
        assert [(int(r["ts"]), int(r[ID])) for r in rows] == [(i, i + 1) for i in range(count)]
    parts = sightline.rows(f"SELECT ts, {ID} FROM 'out.parquet/*.parquet'")
    assert parts == [(i, i + 1) for i in range(count)]


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_a_full_disk_leaves_whole_rows_and_loses_none(sightline, tmp_path, name):
    path = tmp_path / f"out.{name}"
    with live(sightline, *CSV) as running:
        limits = resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (5000, limits[1]))
        options = "batch_rows = 10"
        running.rows(f"{SOURCE}; CREATE SINK k FROM s INTO '{path.name}' WITH ({options})")
        running.rows(insert(0, 1000))
        until(lambda: "File too large" in shown(running).trouble)
        delivered = shown(running).delivered
        assert 0 < delivered < 1000
        until(lambda: has_whole_rows(path, delivered))
        resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, limits)
        running.rows("WAIT")
    assert ids(path) == list(range(1, 1001))


def has_whole_rows(path, count):
    """A try that fails is undone, but may be seen while it lasts."""
    try:
        return ids(path) == list(range(1, count + 1))
    except (ValueError, TypeError, csv.Error, ElementTree.ParseError):
        return False


def test_parquet_keeps_types_and_cuts_parts_by_rows(sightline, tmp_path):
    sightline.rows(
        "CREATE SOURCE s (ts TIMESTAMP, box STRUCT(x DOUBLE), tags VARCHAR[]);"
        "CREATE SINK k FROM s INTO 'parts' WITH (format = 'parquet', batch_rows = 100);"
        "INSERT INTO s SELECT make_timestamp(i), {x: i}, ['a'] FROM range(250) r(i)"
    )
    assert [path.name[:21] for path in sorted((tmp_path / "parts").iterdir())] == [
        f"part-{first:016}" for first in (1, 101, 201)
    ]
    query = f"SELECT count(*), sum(box.x), max(ts), max(tags[1]), max({ID}) FROM 'parts/*.parquet'"
    assert sightline.rows(query) == [(250, 31125, "1970-01-01 00:00:00.000249", "a", 250)]


def test_a_row_that_cannot_be_encoded_is_named_and_those_before_it_go(sightline, tmp_path):
    message = sightline.error(
        "CREATE SOURCE s (ts INT, g GEOMETRY); CREATE SINK k FROM s INTO 'out.jsonl';"
        "INSERT INTO s VALUES (1, 'POINT(1 2)'), (2, 'POINT(inf 2)')"
    )
    assert "row 2 cannot be written" in message
    assert [row["g"]["coordinates"] for row in read(tmp_path / "out.jsonl")] == [[1, 2]]


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("'out.txt'", "does not say which format"),
        ("'missing/out.csv'", "No such file or directory"),
        ("'.' WITH (format = 'csv')", "not a regular file"),
        ("'taken.csv'", "another sink"),
        ("'ftp://127.0.0.1/a.csv'", "cannot write to"),
        ("'out.csv' WITH (colour = 1)", "no option colour"),
        ("'out.csv' WITH (format = 'yaml')", "format cannot be 'yaml'"),
        ("'out.csv' WITH (start = 9)", "an id from 1 to 1"),
        ("'out.csv' WITH (batch_rows = 1.5)", "whole number"),
        ("'out.xml' WITH (spreadsheet = true)", "only of the format 'csv'"),
        ("'stdout' WITH (format = 'parquet')", "cannot write the format 'parquet'"),
        ("'tcp://127.0.0.1'", "port"),
    ],
)
def test_a_bad_sink_is_refused_with_its_cause(sightline, tmp_path, rest, cause):
    first = f"{SOURCE}; CREATE SINK first FROM s INTO 'taken.csv'"
    assert cause in sightline.error(f"{first}; CREATE SINK k FROM s INTO {rest}")
    assert [path.name for path in tmp_path.iterdir()] == ["taken.csv"]


@pytest.mark.parametrize("end", ["", "WAIT; SELECT 'not reached'"])
@pytest.mark.parametrize("view", ["v", "above", "total"])
def test_a_script_fails_if_a_sink_reads_a_stopped_view(sightline, view, end):
    script = (
        f"{SOURCE}; CREATE MATERIALIZED VIEW v AS SELECT ts, note::DATE AS day FROM s;"
        "CREATE MATERIALIZED VIEW above AS FROM v;"
        "CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM v;"
        "CREATE SINK k FROM {} INTO '{}.csv'; INSERT INTO s VALUES (1, 'x'); {}"
    )
    result = sightline.sql(script.format(view, "a", end))
    assert (result.status, result.stdout) == (1, "")
    assert "the sink k lacks rows, since the materialized view v has stopped" in result.message
    assert sightline.sql(script.format("s", "b", end)).status == 0


def test_a_parquet_part_whose_geometries_are_all_null_keeps_the_type(sightline):
    sightline.rows(
        "CREATE SOURCE s (ts INT, g GEOMETRY);"
        "CREATE SINK k FROM s INTO 'out.parquet' WITH (batch_rows = 1);"
        "INSERT INTO s VALUES (1, NULL), (2, 'POINT(1 2)'), (3, NULL)"
    )
    rows = sightline.rows("SELECT ts, g FROM 'out.parquet/*.parquet' ORDER BY ts")
    assert rows == [(1, None), (2, "POINT (1 2)"), (3, None)]


def test_a_source_reads_back_the_blanks_around_a_text(sightline):
    notes = "[' p ', 'q ', ' ', chr(9) || 'r', 's' || chr(9), 'a b']"
    sightline.rows(
        f"{SOURCE}; CREATE SINK k FROM s INTO 'out.csv' WITH (spreadsheet = false);"
        + insert(1, 7, f"{notes}[i]")
    )
    assert sightline.rows(
        f"CREATE SOURCE s FROM 'out.csv'; SELECT list(note ORDER BY ts) = {notes} FROM s"
    ) == [(True,)]
