"""Whether two queries give the same rows."""

from measure import BenchError
from session import Session


def require_same_rows(running: Session, work: str, ours: str, expected: str) -> int:
    """Compares them as multisets, and returns the number of rows, which must not be 0."""
    differences = running.run(
        f"""WITH ours AS MATERIALIZED ({ours}), expected AS MATERIALIZED ({expected})
        (SELECT 'extra' AS fault, * FROM (FROM ours EXCEPT ALL FROM expected) LIMIT 3)
        UNION ALL
        (SELECT 'missing', * FROM (FROM expected EXCEPT ALL FROM ours) LIMIT 3)"""
    )
    if differences:
        raise BenchError("\n".join([f"{work}: the results differ, as in", *map(str, differences)]))
    rows = running.run(f"SELECT count(*) AS n FROM ({ours})")[0]["n"]
    if rows == 0:
        raise BenchError(f"{work}: there are no rows to compare")
    return rows
