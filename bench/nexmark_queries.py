"""Nexmark's queries. Both engines get the same text, but for the way that a window is written."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Query:
    name: str
    subject: str
    streams: tuple[str, ...]
    columns: str  # of the result
    text: str
    unbounded: bool = False  # its join has no bound in time, so its state grows for ever
    updating: bool = False  # rows of its result change

    def sql(self, windows: Mapping[str, str]) -> str:
        return self.text.format_map(windows)

    def events(self, usual: int) -> int:
        """People and auctions are 8% of the events: too few to time, at the usual length."""
        return usual if "bid" in self.streams else 4 * usual


SIGHTLINE_WINDOWS = {
    **{
        f"{stream}_tumble": f"tumble({stream}, ts, INTERVAL '10' SECOND)"
        for stream in ("person", "auction", "bid")
    },
    "bid_hop": "hop(bid, ts, INTERVAL '2' SECOND, INTERVAL '10' SECOND)",
    "bid_session": "session(bid, ts, INTERVAL '10' SECOND, partition_by := bidder)",
}
FLINK_WINDOWS = {
    **{
        f"{stream}_tumble": f"TABLE(TUMBLE(TABLE {stream}, DESCRIPTOR(ts), INTERVAL '10' SECOND))"
        for stream in ("person", "auction", "bid")
    },
    "bid_hop": "TABLE(HOP(TABLE bid, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND))",
    "bid_session": "TABLE(SESSION(TABLE bid PARTITION BY bidder, DESCRIPTOR(ts), "
    "INTERVAL '10' SECOND))",
}

_BID = "auction BIGINT, bidder BIGINT, price BIGINT, ts TIMESTAMP, extra STRING"

_ALL = [
    Query(
        "q0", "pass through", ("bid",), _BID, "SELECT auction, bidder, price, ts, extra FROM bid"
    ),
    Query(
        "q1",
        "convert currency",
        ("bid",),
        "auction BIGINT, bidder BIGINT, euros DECIMAL(23, 3), ts TIMESTAMP, extra STRING",
        "SELECT auction, bidder, price * 0.908 AS euros, ts, extra FROM bid",
    ),
    Query(
        "q2",
        "filter",
        ("bid",),
        "auction BIGINT, price BIGINT",
        "SELECT auction, price FROM bid WHERE auction % 123 = 0",
    ),
    Query(
        "q3",
        "local sellers",
        ("person", "auction"),
        "name STRING, city STRING, state STRING, id BIGINT",
        """SELECT p.name, p.city, p.state, a.id
        FROM auction a JOIN person p ON p.id = a.seller
        WHERE a.category = 10 AND p.state IN ('CA', 'ID', 'OR')""",
        unbounded=True,
    ),
    Query(
        "q4",
        "mean price by category",
        ("auction", "bid"),
        "category BIGINT, mean_price DOUBLE",
        """SELECT category, avg(CAST(best AS DOUBLE)) AS mean_price
        FROM (SELECT a.category, max(b.price) AS best
              FROM auction a JOIN bid b ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires
              GROUP BY a.id, a.category) winners
        GROUP BY category""",
        unbounded=True,
        updating=True,
    ),
    Query(
        "q5",
        "hot items",
        ("bid",),
        "auction BIGINT, bids BIGINT",
        """WITH counts AS (
            SELECT window_start, window_end, auction, count(*) AS bids
            FROM {bid_hop} GROUP BY window_start, window_end, auction)
        SELECT c.auction, c.bids
        FROM counts c
        JOIN (SELECT window_start, window_end, max(bids) AS most
              FROM counts GROUP BY window_start, window_end) m
          ON c.window_start = m.window_start AND c.window_end = m.window_end
          AND c.bids >= m.most""",
    ),
    # With = in place of >=, Flink keeps a state for each price, and takes twice as long.
    Query(
        "q7",
        "highest bids",
        ("bid",),
        _BID,
        """SELECT b.auction, b.bidder, b.price, b.ts, b.extra
        FROM (SELECT * FROM {bid_tumble}) b
        JOIN (SELECT window_start, window_end, max(price) AS highest
              FROM {bid_tumble} GROUP BY window_start, window_end) m
          ON b.window_start = m.window_start AND b.window_end = m.window_end
          AND b.price >= m.highest""",
    ),
    Query(
        "q8",
        "new sellers",
        ("person", "auction"),
        "id BIGINT, name STRING, window_start TIMESTAMP",
        """SELECT p.id, p.name, p.window_start
        FROM (SELECT window_start, window_end, id, name
              FROM {person_tumble} GROUP BY window_start, window_end, id, name) p
        JOIN (SELECT window_start, window_end, seller
              FROM {auction_tumble} GROUP BY window_start, window_end, seller) a
          ON p.window_start = a.window_start AND p.window_end = a.window_end
          AND p.id = a.seller""",
    ),
    Query(
        "q11",
        "sessions",
        ("bid",),
        "bidder BIGINT, bids BIGINT, window_start TIMESTAMP, window_end TIMESTAMP",
        """SELECT bidder, count(*) AS bids, window_start, window_end
        FROM {bid_session} GROUP BY bidder, window_start, window_end""",
    ),
]
QUERIES = {query.name: query for query in _ALL}
