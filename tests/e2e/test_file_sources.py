"""Sources that read files, folders and standard input."""

import gzip
import os
import signal
import subprocess
import time

import pytest

from live import CSV, live, until

REJECTS = "SELECT place, reason FROM sightline.rejected"
CLEAN = "ts,name,kmh\n2026-01-13 08:00:00,Zoë,62.5\n2026-01-02 08:00:01,Bo,1048\n"
CLEAN_ROWS = [("2026-01-13 08:00:00", "Zoë", 62.5), ("2026-01-02 08:00:01", "Bo", 1048.0)]
GIVEN = "(ts TIMESTAMP, name TEXT, kmh DOUBLE)"


def with_times(first, second):
    return CLEAN.replace("2026-01-13 08:00:00", first).replace("2026-01-02 08:00:01", second)


SAVED_FORMS = {
    "tabs": CLEAN.replace(",", "\t").encode(),
    "decimal_commas": CLEAN.replace(",", ";").replace(".", ",").replace("1048", "1.048").encode(),
    "bom_crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16": CLEAN.encode("utf-16"),
    "utf16_without_bom": CLEAN.encode("utf-16-be"),
    "latin1": CLEAN.encode("latin-1"),
    "gzip": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "capitals": CLEAN.replace("ts,name", "TS , Name").encode(),
    "title": ("sep=,\nSurvey,May,2026\n\n" + CLEAN.replace("5\n", "5\n\n,,\n")).encode(),
    "metadata": ("TS,2026-05-01\nSite,A1\n" + CLEAN).encode(),
    "seconds": with_times("1768291200", "1767340801").encode(),
    "milliseconds": with_times("1768291200000", "1767340801000").encode(),
    "offsets": with_times("2026-01-13T09:00:00+01:00", "2026-01-02T08:00:01Z").encode(),
    "day_first": with_times("13/01/2026 08:00", "02/01/2026 08:00:01").encode(),
    "month_first": with_times("1/13/2026 8:00 AM", "1/2/2026 8:00:01 AM").encode(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_files_as_people_save_them(sightline, tmp_path, form):
    (tmp_path / "a.csv").write_bytes(SAVED_FORMS[form])
    result = sightline.run(
        *CSV,
        "-c",
        f"""CREATE SOURCE inferred FROM 'a.csv'; CREATE SOURCE given {GIVEN} FROM 'a.csv';
            CREATE SOURCE piped FROM 'stdin' WITH (lateness = '30 days'); WAIT;
            FROM inferred; FROM given; FROM piped""",
        stdin=os.fsdecode(SAVED_FORMS[form]),
    )
    assert result.rows == 3 * CLEAN_ROWS, result.stderr
    assert ("Latin-1" in result.stderr) if form == "latin1" else not result.stderr


@pytest.mark.parametrize(
    ("content", "rest", "words"),
    [
        (b"ts\n01/02/2026\n", "FROM 'a.csv'", ["a.csv:2", "01/02/2026", "time_format"]),
        (b"ts\n01/02/2026\n", "(ts DATE) FROM 'a.csv'", ["a.csv:2", "time_format"]),
        (b"ts\nnoon\n", "FROM 'a.csv'", ["a.csv:2", "noon", "time_format"]),
        (b"when,v\n1,2\n", "FROM 'a.csv'", ["no time column ts", "when,v", "time ="]),
        (b"when,v\n1,2\n", "(ts INT, v INT) FROM 'a.csv'", ["when,v", "skip = 1"]),
        (b"ts,v\n1,2\n", "(ts INT, w INT) FROM 'a.csv'", ["a.csv:1", "no column w"]),
        (b'[{"ts": 1},\n{"ts": 2}]', "FROM 'a.csv'", ["one object on each line"]),
        (b"", "FROM 'a.csv'", ["a.csv", "empty"]),
        (b"PK\3\4junk", "FROM 'a.csv'", ["a.csv", "workbook"]),
        (gzip.compress(b"ts\n1\n", mtime=0)[:-6], "FROM 'a.csv'", ["a.csv", "damaged"]),
        (b"ts\n1\n", "FROM 'a.csv' WITH (format = 'parquet')", ["a.csv", "Parquet"]),
        (b"", "FROM 'b.csv'", ["b.csv", "No such file"]),
        (b"", "FROM 'b*.csv'", ["b*.csv", "has no"]),
        (b"", "FROM 'b.csv' WITH (follow = true)", ["b.csv", "give the columns"]),
        (b"", "FROM 'a.csv' WITH (follow = true, speed = 2)", ["not both"]),
        (b"", "FROM 'a.csv' WITH (delimiter = '::')", ["delimiter"]),
        (b"", "FROM 'a.csv' WITH (time_format = '%Q')", ["time_format", "%Q"]),
        (b"", "FROM 'a.csv' WITH (encoding = 'klingon')", ["encoding", "klingon"]),
    ],
)
def test_what_cannot_be_read_gets_a_message(sightline, tmp_path, content, rest, words):
    (tmp_path / "a.csv").write_bytes(content)
    message = sightline.error(f"CREATE SOURCE s {rest}")
    assert all(word in message for word in words), message


def test_evidence_may_come_at_the_end_of_a_long_file(sightline, tmp_path):
    rows = ["01/02/2026,1,2"] * 30000 + ["01/02/2026,1,oops", "13/02/2026,1.5,2"]
    (tmp_path / "a.csv").write_text("\n".join(["ts,a,b", *rows]))
    result = sightline.sql(
        f"""CREATE SOURCE s FROM 'a.csv';
            SELECT min(ts), sum(a), sum(b) FROM s; {REJECTS};
            CREATE SOURCE given (ts DATE) FROM 'a.csv'; SELECT min(ts) FROM given"""
    )
    assert result.rows == [
        ("2026-02-01 00:00:00", 30001.5, 60002),
        ("a.csv:30002", "b: 'oops' is not a number"),
        ("2026-02-01",),
    ]
    assert "reject" in result.stderr


def test_a_glob_is_one_input_in_any_order(sightline, tmp_path):
    (tmp_path / "10.csv").write_text("v,ts,late_column\n1,5,x\n")
    (tmp_path / "9.csv").write_text("ts,v\n1000,2\n#watermark 2000\n6,3\n")
    result = sightline.sql(
        """CREATE SOURCE s FROM '*.csv'; FROM s;
           CREATE MATERIALIZED VIEW v AS
             SELECT window_start, sum(v) FROM tumble(s, ts, 10) GROUP BY ALL;
           FROM v ORDER BY 1"""
    )
    assert result.rows == [(1000, 2, None), (6, 3, None), (5, 1, "x"), (0, 4), (1000, 2)]


def test_parquet_keeps_its_types_and_rejects_what_does_not_fit(sightline):
    sightline.rows(
        """COPY (FROM (VALUES (1767600000000, 1.0, {x: [1]}), (1767600000250, 1.5, NULL))
                 t(TS, n, box)) TO 'a.parquet'"""
    )
    result = sightline.sql(
        f"""CREATE SOURCE s FROM 'a.parquet'; SELECT ts, box.x[1] FROM s;
            CREATE SOURCE whole (n INT, ts TIMESTAMP) FROM 'a.parquet'; FROM whole; {REJECTS}"""
    )
    assert result.rows == [
        ("2026-01-05 08:00:00", 1),
        ("2026-01-05 08:00:00.25", None),
        (1, "2026-01-05 08:00:00"),
        ("a.parquet:2", "n: '1.5' cannot be read as INTEGER"),
    ]


def test_a_pipe_is_judged_row_by_row_and_a_redirected_file_is_not(sightline, tmp_path):
    text = '{"ts": 10}\n{"ts": 5}\n{"$watermark": 30}\n{"ts": 20}\n{"ts": 30}'
    sql = f"CREATE SOURCE s FROM 'stdin'; WAIT; FROM s; {REJECTS}"
    piped = sightline.run(*CSV, "-c", sql, stdin=text)
    assert piped.rows == [(10,), (30,), ("stdin:2", "late"), ("stdin:4", "late")]
    (tmp_path / "a").write_text(text)
    with (tmp_path / "a").open() as file, sightline.start(*CSV, "-c", sql, stdin=file) as process:
        assert process.communicate()[0].split() == [b"10", b"5", b"20", b"30"]


def test_punctuation_closes_a_window_while_the_pipe_is_open(sightline):
    sql = """CREATE SOURCE s (ts INT) FROM '-';
             SELECT window_end, count(*) FROM tumble(s, ts, 10) GROUP BY ALL EMIT CHANGES"""
    with live(sightline, *CSV, "-c", sql) as program:
        program.write("1\n2\n#watermark 10\n")
        program.read_until("10,2\n")
        program.write("15")
        assert program.end().rows == [(20, 1)]


def test_a_named_pipe_waits_for_its_writer(sightline, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with live(sightline, *CSV, "-c", "CREATE SOURCE s FROM 'pipe'; FROM s") as program:
        (tmp_path / "pipe").write_text("ts\n1\n2\n")
        assert program.end().rows == [(1,), (2,)]


def test_a_replay_keeps_pace_and_is_not_stalled_by_a_wrong_date(sightline, tmp_path):
    times = ["2026-01-05 08:00:00", "2036-01-05", "2026-01-05 08:00:30", "2026-01-05 08:01:00"]
    (tmp_path / "a.csv").write_text("\n".join(["ts", *times]))
    start = time.monotonic()
    result = sightline.sql(
        """CREATE SOURCE s FROM 'a.csv' WITH (speed = 60); WAIT;
           SELECT count(*) FROM s"""
    )
    assert time.monotonic() - start >= 1
    assert result.rows == [(4,)]


def test_a_log_that_is_written_rotated_and_killed_gives_each_row_once(sightline, tmp_path):
    log, written = tmp_path / "log.csv", 0

    def write(count):
        nonlocal written
        with log.open("a") as file:
            file.write("" if file.tell() else "v,ts\n")
            file.writelines(f"x,{written + i}\n" for i in range(count))
        written += count

    def rotate(turn):
        rotated = tmp_path / f"log.csv-2026010{turn}"
        if turn % 3 == 0:
            log.rename(rotated)
        else:
            rotated.write_bytes(log.read_bytes())
            log.write_text("")
        if turn % 3 == 2:
            subprocess.run(["gzip", rotated], check=True)

    def has_all(program):
        return program.rows("SELECT count(*) FROM s")[0][0] >= written

    create = "CREATE SOURCE IF NOT EXISTS s (ts INT, v TEXT) FROM 'log.csv' WITH (follow = true)"
    for turn in range(6):
        with live(sightline, *CSV, "--db", "d.db") as program:
            program.rows(create)
            write(50)
            until(lambda: has_all(program))
            write(500)
            if turn % 2:
                program.end(signal.SIGKILL)
                write(5)
            rotate(turn)
            write(5)
    with live(sightline, *CSV, "--db", "d.db") as program:
        until(lambda: has_all(program))
        assert program.rows(f"SELECT ts FROM s; {REJECTS}") == [(i,) for i in range(written)]


def test_a_followed_folder_goes_on_past_a_damaged_file(sightline, tmp_path):
    folder = tmp_path / "in"
    with live(sightline, *CSV) as program:
        program.rows("CREATE SOURCE s (ts INT) FROM 'in/' WITH (follow = true)")
        folder.mkdir()
        (folder / "1.parquet").write_bytes(b"PAR1 not really PAR1")
        with (folder / "2.csv").open("w") as file:
            file.write("ts\n1\n2")
            file.flush()
            until(lambda: program.rows("FROM s") == [(1,)])
            (folder / "3.jsonl").write_text('{"ts": 3}\n')
            until(lambda: program.rows("FROM s") == [(1,), (3,)])
            file.write("0")
        until(lambda: program.rows("FROM s") == [(1,), (3,), (20,)])
        assert program.rows("SELECT place FROM sightline.rejected") == [("1.parquet",)]


@pytest.mark.parametrize(("sure", "doubtful"), [("62,5", "48.137"), ("62.5", "48,137")])
def test_thousands_on_the_evidence_of_another_column_are_pointed_out(
    sightline, tmp_path, sure, doubtful
):
    (tmp_path / "a.csv").write_text(f"ts;kmh;lat\n1;{sure};{doubtful}\n2;{sure};{doubtful}\n")
    script = "CREATE SOURCE s FROM 'a.csv' {}; SELECT DISTINCT kmh, lat FROM s"
    (warning,) = sightline.sql(script.format("")).stderr.splitlines()
    assert f"a.csv:2: lat: '{doubtful}' may be a fraction" in warning
    assert "option decimal" in warning
    assert sightline.rows(script.format(f"WITH (decimal = '{sure[2]}')")) == [(62.5, 48137)]
    assert sightline.rows(script.format(f"WITH (decimal = '{doubtful[2]}')"))[0][1] == 48.137


def test_thousands_on_a_columns_own_evidence_need_no_warning(sightline, tmp_path):
    (tmp_path / "a.csv").write_text("ts;kg;n\n1;1.048;2.500\n2;62,5;1.000.000\n")
    rows = sightline.rows("CREATE SOURCE s FROM 'a.csv'; FROM s")
    assert rows == [(1, 1048, 2500), (2, 62.5, 1000000)]
