"""In a one-shot query, equal times keep their order of arrival, as they do in a view."""

import pytest

# Enough rows for DuckDB's sort to mix up equal ones.
S = """SET threads = 4; CREATE SOURCE s (ts INT, id INT, k INT);
       INSERT INTO s SELECT (range + hash(range) % 3) // 8, range, hash(range * 7) % 3
       FROM range(20000);"""


@pytest.mark.parametrize(
    "query",
    [
        "SELECT *, lag(id) OVER (PARTITION BY k ORDER BY ts{}) FROM s WHERE id % 5 > 0",
        "SELECT x.*, k + 1 AS j, lead(id) OVER (ORDER BY x.ts{}) FROM s x WHERE j > 1",
        "SELECT id, sum(id) OVER (ORDER BY ts{} ROWS 2 PRECEDING) FROM (FROM s WHERE k > 0)",
        "SELECT id, rank() OVER (ORDER BY ts), sum(id) OVER (ORDER BY ts), ntile(999) OVER w FROM s"
        " WINDOW w AS (ORDER BY ts{})",
        "FROM s QUALIFY row_number() OVER (PARTITION BY k, ts // 2 ORDER BY ts{}) = 2",
    ],
)
def test_frames(sightline, query):
    assert sightline.rows(f"""{S}
        CREATE TABLE wanted AS {query.format(", id")};
        CREATE TABLE found AS {query.format("")};
        INSERT INTO found {query.format("")};
        SELECT count(*) FROM (FROM wanted EXCEPT ALL ({query.format("")}));
        SELECT count(*) FROM (FROM found EXCEPT FROM wanted);
    """) == [(0,), (0,)]


@pytest.mark.parametrize("condition", ["ON x.k = s.k AND s.ts <= x.ts", "USING (k, ts)"])
def test_asof_takes_the_last_to_arrive(sightline, condition):
    assert sightline.rows(f"""{S}
        SELECT count(*) FILTER (s.id = last) FROM
          (SELECT *, max(id) OVER (PARTITION BY k, ts) AS last FROM s) x ASOF JOIN s {condition}
    """) == [(20000,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT *, lag(id) OVER (ORDER BY ts), (SELECT ntile(2) OVER (ORDER BY k) FROM s LIMIT 1)"
        " FROM s",
        "SELECT COLUMNS('.*'), lag(id) OVER (ORDER BY ts) FROM s",
        "SELECT s, lag(id) OVER (ORDER BY ts) FROM s",
        "SELECT id * 1e-1, lag(id) OVER (ORDER BY ts) FROM s",
        "SELECT lag(max(id)) OVER (ORDER BY min(ts)) FROM s",
        "FROM s x ASOF JOIN s USING (ts)",
    ],
)
def test_names_and_types_stay(sightline, query):
    rows = sightline.rows(f"""{S}
        CREATE TABLE changed AS {query}; CREATE VIEW plain AS {query};
        SELECT list(column_name), list(column_type) FROM (DESCRIBE changed);
        SELECT list(column_name), list(column_type) FROM (DESCRIBE plain);
    """)
    assert rows[0] == rows[1]


def test_an_error_keeps_its_place(sightline):
    assert (
        ":2:12: "
        in sightline.run(
            "-f",
            "/dev/stdin",
            stdin="CREATE SOURCE s (ts INT);\nSELECT lag(v) OVER (ORDER BY ts) FROM s;",
        ).stderr
    )
