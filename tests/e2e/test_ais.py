"""AIS in files: every field against pyais, parts, times and bad lines."""

import gzip
import math

import pyais
import pytest
from pyais.exceptions import MissingMultipartMessageException, MissingPayloadException

from ais_samples import (
    SHIPS,
    T0,
    bits_of,
    decoded_rows,
    expected_row,
    payload_of,
    position,
    random_messages,
    sentence,
    summed,
    tagged,
    voyage,
)

REJECTS = "SELECT place, reason FROM sightline.rejected"


def write(sightline, name, lines):
    path = sightline.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def assert_as_pyais(ours, sentences):
    theirs, bits = expected_row(sentences), bits_of(sentences)
    ours.pop("data_bits", None)
    if "rate_of_turn" in theirs:  # pyais rounds it to whole degrees
        ours["rate_of_turn"] = round(ours["rate_of_turn"])
    if theirs["type"] == 24:  # which pyais takes for spare bits
        assert ours.pop("epfd", 0) == (int(bits[162:166], 2) if theirs["part"] else 0)
    if theirs["type"] == 20:  # pyais reads one more offset from the padding after the last
        theirs.pop(f"offset{(len(bits) - 40) // 30 + 1}", None)
    if theirs["type"] == 26 and bits[38:40] == "10":  # its flag says that it has no application
        application = 64 * theirs.pop("dac", 0) + theirs.pop("fid", 0)
        theirs["data"] = application.to_bytes(2) + theirs["data"]
    for name in [name for name in theirs if isinstance(theirs[name], float)]:
        theirs[name] = pytest.approx(theirs[name], abs=5.1e-7)  # pyais keeps six decimals
    assert ours == theirs, sentences


def test_every_field_of_every_type_is_what_pyais_finds(sightline):
    made = list(random_messages(25))
    write(sightline, "all.nmea", [line for message in made for line in message])
    rows = list(decoded_rows(sightline, "'all.nmea'"))
    assert {row["type"] for row in rows} == set(range(1, 28))
    for ours, sentences in zip(rows, made, strict=True):
        assert_as_pyais(ours, sentences)


def test_real_sentences_are_what_pyais_finds(sightline, shared):
    path = shared("ais/sentences.nmea")
    good, bad = [], []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        try:
            pyais.decode(line)
            good.append(line)
        except MissingPayloadException:
            bad.append((number, "the payload is empty"))
        except MissingMultipartMessageException:
            bad.append((number, "incomplete message"))
    assert (len(good), len(bad)) == (778, 120)
    rows = decoded_rows(sightline, f"read_ais('{path}', ignore_errors := true)")
    for ours, line in zip(rows, good, strict=True):
        assert_as_pyais(ours, [line])
    rejects = sightline.sql(f"CREATE SOURCE s FROM '{path}'; {REJECTS}").rows
    assert sorted((int(at.split(":")[1]), why.split(":")[0]) for at, why in rejects) == bad


def armoured(*fields):
    """A sentence of (value, width) pairs."""
    bits = "".join(f"{value % 2**width:0{width}b}" for value, width in fields)
    fill = -len(bits) % 6
    values = [int((bits + "0" * fill)[at : at + 6], 2) for at in range(0, len(bits), 6)]
    return sentence("".join(chr(value + 48 + 8 * (value > 39)) for value in values), fill)


def test_messages_that_pyais_reads_otherwise(sightline):
    def head(kind):
        return (kind, 6), (0, 2), (244000001, 30)

    lines = [
        # The radio status of type 26 is its last 20 bits, however short the data is.
        armoured(*head(26), (0, 2), (0xABCD, 16), (12345, 20)),
        # The place of type 17 is in tenths of a minute, and west is negative.
        armoured(*head(17), (0, 2), (-70 * 600, 18), (-33 * 600, 17), (0, 5)),
        # Text ends at the first @.
        armoured(*head(14), (0, 2), (8, 6), (9, 6), (0, 6), (24, 6)),
        # The 20th letter of a name that goes on may be a space.
        armoured(*head(21), (1, 5), *[(1, 6)] * 19, (32, 6), (0, 109), (2, 6), (0, 2)),
    ]
    write(sightline, "odd.nmea", lines)
    short, corrections, text, aid = decoded_rows(sightline, "'odd.nmea'")
    assert (short["data"], short["data_bits"], short["radio"]) == (b"\xab\xcd", 16, 12345)
    assert (corrections["longitude"], corrections["latitude"]) == (-70, -33)
    assert (text["text"], aid["name"]) == ("HI", "A" * 19 + " B")


A1, A2 = voyage(1)
B1, B2 = voyage(2)
FILLER = [position(9)]


def stamped(seconds, line, tags=""):
    return tagged(f"c:{T0 + seconds}{tags}", line)


def interleaved(*messages):
    return [part for parts in zip(*messages, strict=True) for part in parts]


# The lines; the ships that have a row, beside the filler's; the numbers of the rejected lines.
PARTS = {
    "ids": (interleaved([A1, A2], voyage(2, key=2)), [1, 2], []),
    "channels": (interleaved([A1, A2], voyage(2, channel="B")), [1, 2], []),
    "talkers": (interleaved([A1, A2], voyage(2, address="BSVDM")), [1, 2], []),
    "own": (interleaved([A1, A2], voyage(2, address="AIVDO")), [1, 2], []),
    "no_id": ([*voyage(1, key=""), *voyage(2, key="")], [1, 2], []),
    "stations": ([tagged(f"s:{'xyxy'[n]}", p) for n, p in enumerate([A1, B1, A2, B2])], [1, 2], []),
    "groups": (
        [tagged(f"g:{n // 2 + 1}-2-{n % 2}", p) for n, p in enumerate([A1, B1, A2, B2])],
        [1, 2],
        [],
    ),
    "first_tagged": ([stamped(0, A1, ",s:x"), A2], [1], []),
    "reused": ([A1, A2, B1, B2], [1, 2], []),
    "nine": (voyage(1, count=9), [1], []),
    "reversed": ([A2, A1, *reversed(voyage(2, key=2, count=3))], [1, 2], []),
    "last_lost": ([A1, B1, B2], [2], [1]),
    "first_lost": ([A2, B1, B2], [2], [1]),
    "first_lost_long_before": ([A2, *FILLER * 8, B1], [], [1, 10]),
    "mixed_up": ([A1, B1, A2, B2], [], [1, 2, 3, 4]),
    "longest_wait": ([A1, *FILLER * 63, A2], [1], []),
    "too_long_a_wait": ([A1, *FILLER * 64, B2], [], [1, 66]),
    "far_in_time": ([stamped(0, A1), stamped(11, B2)], [], [1, 2]),
    "part_damaged": ([A1, A2[:-1] + "x", B1, B2], [2], [1, 2]),
    "alone": ([A1], [], [1]),
}


def test_parts_are_joined_or_rejected(sightline):
    script = []
    for name, (lines, _, _) in PARTS.items():
        write(sightline, f"{name}.nmea", lines)
        script.append(f"""CREATE SOURCE "{name}" FROM '{name}.nmea';
                          SELECT '{name}', 'row', {SHIPS} FROM "{name}" WHERE mmsi <> 9;""")
    rejects = "SELECT source, 'reject', split_part(place, ':', 2) FROM sightline.rejected"
    found = sightline.sql("".join(script) + rejects).rows
    for name, (_, ships, rejected) in PARTS.items():
        assert sorted(n for *key, n in found if key == [name, "row"]) == ships, name
        assert sorted(n for *key, n in found if key == [name, "reject"]) == rejected, name


def test_times(sightline):
    line = position(1)
    forms = {
        tagged(f"s:r1,c:{T0}", line): 0,
        tagged(f"c:{T0}250", line): 0.25,
        tagged("s:r1", tagged(f"c:{T0 + 1}", line)): 1,
        f"{line},{T0 + 2}": 2,
        f"{line},s1234,d-119,T12.34567123,r003669958,{T0 + 3}": 3,
        f"{T0 + 4}.5 {line}": 4.5,
        f'{T0 + 5}000,"{line}"': 5,
        f"[2026-01-05 08:00:06] {line}": 6,
        f"2026-01-05T09:00:07.125+01:00;{line}": 7.125,
        f"{line} 2026-01-05 08:00:08": 8,
        f"05.01.2026 08:00:09 - {line}": 9,
        line: 9,
        f"\\{summed(f'c:{T0 + 10}')}\\\n{line}": 10,
        f"${summed('PGHP,1,2026,1,5,8,0,11,50,219,,2190047,1,4F')}\n{line}": 11.05,
        f"${summed('GPRMC,080012.50,A,5215.0,N,00430.0,E,0.0,0.0,050126,,')}\n{line}": 12.5,
        f"${summed('GPRMC,000000,V,,,,,,,060180,,')}\n{line}": 12.5,
        f"${summed('GNZDA,080013,05,01,2026,00,00')}\n# a note\n{line}": 13,
        f"{stamped(14, A1)}\n{A2}": 14,
    }
    write(sightline, "t.nmea", [position(2), *forms])
    times = "SELECT epoch(ts) FROM"
    result = sightline.sql(f"CREATE SOURCE s FROM 't.nmea'; {times} s; {times} 't.nmea'; {REJECTS}")
    assert [time for (time,) in result.rows] == [0, *(T0 + n for n in forms.values())] * 2
    assert result.stderr.count("sentences are not AIS, and give no rows") == 2 * 3
    assert "t.nmea:18: $GPRMC sentences" in result.stderr


def test_bad_lines_are_named(sightline):
    line = position(1)
    payload, _ = payload_of([line])
    bad = {
        line[:-2]
        + "00": f"bad checksum: the sentence says 00, but its characters give {line[-2:]}",
        f"\\c:{T0}*00\\{line}": "bad checksum: the tag block says 00",
        f"\\c:{T0}{line}": "the tag block is not closed",
        tagged("c:12", line): "c:12 is not a time",
        line[:30]: "the sentence has no checksum",
        line + line: "a line end may be missing",
        f"noon {line}": "'noon', before the sentence",
        f"01/02/2026 08:00 {line}": "time_format",
        sentence(payload[:20]): "cut short: it has 120 bits, and type 1 needs 168",
        sentence(payload + "000"): "too long: it has 186 bits, and type 1 has at most 168",
        sentence("1"): "cut short: it has 6 bits",
        sentence(""): "the payload is empty",
        sentence(payload[:-1] + "X"): "the character 'X'",
        sentence(payload[:-1] + "é"): "the byte 0xC3",
        sentence("w" + payload[1:]): "no message of type 63",
        sentence(payload, fill=6): "fill bits is '6'",
        sentence(payload, count=2, number=3): "cannot be part '3' of '2'",
        "!" + summed(f"AIVDM,1,1,A,{payload},0"): "has 6 fields",
        position(1, lon=34, lat=100): "latitude is 100, outside -90 to 90; the longitude and the "
        "latitude may be swapped",
        position(1, lon=200): "the longitude is 200, outside -180 to 180",
        "time,sentence": "no NMEA sentence",
    }
    write(sightline, "bad.nmea", [line, *bad, line])
    *rejects, count = sightline.sql(
        "CREATE SOURCE s FROM 'bad.nmea'; SELECT place, reason, \"row\" FROM sightline.rejected;"
        "SELECT count(*) FROM s"
    ).rows
    assert count == (2,)
    for number, (reject, (text, reason)) in enumerate(zip(rejects, bad.items(), strict=True), 2):
        assert (reject[0], reject[2]) == (f"bad.nmea:{number}", text)
        assert reason in reject[1]
    message = sightline.error("SELECT max(bad.mmsi) FROM 'bad.nmea'")
    assert "bad.nmea:2: bad checksum" in message
    assert "ignore_errors := true" in message
    result = sightline.sql("SELECT count(*) FROM read_ais('bad.nmea', ignore_errors := true)")
    assert (result.status, result.rows) == (0, [(2,)])
    assert (
        f"left out {len(bad)} lines that cannot be read, the first at bad.nmea:2" in result.stderr
    )


def test_files_folders_pipes_and_chosen_columns(sightline):
    lines = [stamped(0, position(3)), stamped(1, A1), A2]
    text = "\r\n".join(lines)
    write(sightline, "logs/1.nmea", lines)
    (sightline.folder / "logs/2.ais.gz").write_bytes(gzip.compress(text.encode()))
    (sightline.folder / "export.txt").write_text(text, "utf-16")
    result = sightline.sql(
        """CREATE SOURCE folder FROM 'logs/'; SELECT list(mmsi) FROM folder;
           CREATE SOURCE sniffed (ts TIMESTAMP, mmsi INTEGER) FROM 'export.txt' WITH (speed = 1000);
           WAIT;
           SELECT list(mmsi) FROM sniffed;
           SELECT list(mmsi) FROM read_ais(['logs', 'export.txt']);
           CREATE SOURCE few (Name TEXT, mmsi INTEGER, ts TIMESTAMPTZ, position TEXT)
           FROM 'logs/*.gz'; SELECT name, mmsi, epoch(ts), position FROM few"""
    )
    assert result.rows == [
        ("[3, 1, 3, 1]",),
        ("[3, 1]",),
        ("[3, 1, 3, 1, 3, 1]",),
        (None, 3, T0, "POINT (4.5 52.25)"),
        ("N1", 1, T0 + 1, None),
    ], result.stderr
    script = "CREATE SOURCE s FROM 'stdin' WITH (format = 'nmea'); WAIT; SELECT list(mmsi) FROM s"
    assert sightline.run("--format", "csv", "-c", script, stdin=text).rows[1:] == [("[3, 1]",)]
    message = sightline.error("CREATE SOURCE s (ts TIMESTAMP, sog DOUBLE) FROM 'logs/1.nmea'")
    assert "AIS has no column sog" in message
    assert "speed, course" in message
    assert "must be a TIMESTAMP" in sightline.error("CREATE SOURCE s (ts INT) FROM 'logs/1.nmea'")
    piped = sightline.run("-c", "CREATE SOURCE s FROM 'stdin'", stdin=text)
    assert "format = 'ais'" in piped.stderr
    assert "cannot open 'none.nmea'" in sightline.error("FROM 'none.nmea'")


def test_a_view_holds_the_rows_of_its_query_on_the_file(sightline):
    lines = [stamped(n // 7, position(n % 5, lon=math.sin(n))) for n in range(5000)]
    write(sightline, "day.nmea", lines)
    query = """SELECT window_start, mmsi, count(*), max(ST_X(position))
               FROM tumble({}, ts, INTERVAL 1 MINUTE) GROUP BY ALL"""
    rows = sightline.rows(f"""
        CREATE SOURCE s FROM 'day.nmea' WITH (speed = 5000);
        CREATE MATERIALIZED VIEW v AS {query.format("s")}; WAIT;
        FROM v ORDER BY ALL; {query.format("'day.nmea'")} ORDER BY ALL""")
    assert len(rows) == 2 * 12 * 5
    assert rows[:60] == rows[60:]
