"""Questions that the tests of network sources and sinks ask a running program."""

from live import until

DB = ("--db", "streams.db")
COLUMNS = "(ts BIGINT, name VARCHAR)"


def create(sightline, statement):
    """In a script of its own, which ends at once."""
    assert sightline.sql(statement, *DB).status == 0


def await_rows(program, count, source="s"):
    until(lambda: program.rows(f"SELECT count(*) >= {count} FROM {source}") == [(True,)])


def await_last(program, time):
    until(lambda: program.rows(f"SELECT count(*) > 0 FROM s WHERE ts = {time}") == [(True,)])


def trouble(program, kind="SOURCES"):
    """That of the first source or sink, or an empty string."""
    return program.rows(f"SHOW {kind}")[0][6 if kind == "SOURCES" else -1] or ""


def await_trouble(program, text, kind="SOURCES"):
    until(lambda: text in trouble(program, kind))


def rejected(program):
    return program.rows('SELECT reason, "row", place FROM sightline.rejected')


def assert_each_once(program, count):
    """The source has the times from 0 to under `count`, and nothing else came."""
    await_last(program, count - 1)
    assert program.rows("SELECT count(*), count(DISTINCT ts) FROM s") == [(count, count)]
    assert rejected(program) == []
