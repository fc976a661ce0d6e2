"""GPX, one-shot and as a source."""

import gzip
import json

import pytest

from live import until
from watching import await_rows, rejected

RIDE = """<?xml version="1.0" encoding="UTF-8"?>
<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1" xmlns:ns3="urn:garmin">
 <metadata><name>Not a track</name><time>2020-01-01T00:00:00Z</time></metadata>
 <wpt lat="47.5" lon="8.5"><name>Café &amp; bar</name><cmt>c</cmt>
  <desc><![CDATA[<b>d</b>]]></desc><link href="x"><type>text/html</type></link>
  <sym>Flag</sym><type>food</type></wpt>
 <rte><name>Plan</name><rtept lon="-180" lat="-90"/></rte>
 <trk><name> Zürich </name>
  <trkseg><trkpt lat="47.25" lon="8.75"><ele>408.5</ele>
   <time>2026-01-05T09:00:00.25+01:00</time><sat>7</sat><hdop>1.5</hdop>
   <extensions><power>210</power><ns3:TrackPointExtension><ns3:atemp>3</ns3:atemp>
    <ns3:wtemp>4</ns3:wtemp><ns3:depth>5</ns3:depth><ns3:hr>140</ns3:hr><ns3:cad>88</ns3:cad>
    <undeclared:speed>6.5</undeclared:speed><ns3:course>270</ns3:course>
    <ns3:time>soon</ns3:time></ns3:TrackPointExtension></extensions></trkpt></trkseg>
  <trkseg><trkpt lat=" 47.0 " lon="9"><ele>NaN</ele><hdop/>
   <time>
     2026-01-05T08:00:01
   </time></trkpt></trkseg>
 </trk>
</gpx>
"""
TRACK = {"kind": "track", "track": "Zürich", "track_number": 2}
POINTS = [
    {"kind": "waypoint", "longitude": 8.5, "latitude": 47.5, "name": "Café & bar", "comment": "c"}
    | {"description": "<b>d</b>", "symbol": "Flag", "type": "food"},
    {"kind": "route", "track": "Plan", "track_number": 1, "longitude": -180, "latitude": -90},
    TRACK
    | {"ts": "2026-01-05 08:00:00.25", "segment": 1, "longitude": 8.75, "latitude": 47.25}
    | {"elevation": 408.5, "satellites": 7, "hdop": 1.5, "power": 210, "temperature": 3}
    | {"water_temperature": 4, "depth": 5, "heart_rate": 140, "cadence": 88, "speed": 6.5}
    | {"course": 270},
    TRACK | {"ts": "2026-01-05 08:00:01", "segment": 2, "longitude": 9, "latitude": 47},
]


def points(sightline, script):
    """The rows of the table t, by file and without NULLs."""
    result = sightline.run(
        "--format",
        "jsonl",
        "-c",
        f"""{script}; SELECT * EXCLUDE (position) REPLACE (ts::TEXT AS ts) FROM t
            WHERE ST_X(position) = longitude AND ST_Y(position) = latitude""",
    )
    assert result.status == 0, result.stderr
    files = {}
    for row in map(json.loads, result.stdout.splitlines()):
        files.setdefault(row.pop("file"), []).append(
            {k: v for k, v in row.items() if v is not None}
        )
    return files


def test_points_in_any_encoding_one_shot_and_as_a_source(sightline):
    files = {
        "plain.gpx": RIDE.encode(),
        "packed.GPX.gz": gzip.compress(RIDE.encode()),
        "marked.gpx": ("\ufeff\r\n" + RIDE.replace("\n", "\r\n")).encode(),
        "bare.gpx": RIDE.split("\n", 1)[1].encode(),
    }
    for name in ("UTF-16", "UTF-16BE", "ISO-8859-1", "windows-1252", "GB18030"):
        files[f"{name}.gpx"] = RIDE.replace("UTF-8", name).encode(name)
    (sightline.folder / "rides").mkdir()
    for name, content in (files | {"photo.heic": b"?"}).items():
        (sightline.folder / "rides" / name).write_bytes(content)
    assert points(sightline, "CREATE VIEW t AS FROM read_gpx('rides/')") == dict.fromkeys(
        files, POINTS
    )
    assert points(sightline, "CREATE SOURCE t FROM 'rides/'") == dict.fromkeys(files, POINTS[2:])
    script = """CREATE SOURCE t (ts TIMESTAMP, heart_rate SMALLINT) FROM 'rides/plain.gpx';
                SELECT place, reason FROM sightline.rejected; SELECT heart_rate FROM t"""
    assert sightline.sql(script).rows == [
        ("plain.gpx:4", "no time: the point has no <time>"),
        ("plain.gpx:7", "no time: the point has no <time>"),
        (140,),
        (None,),
    ]


def test_version_1_0_with_a_prefix(sightline):
    (sightline.folder / "old.xml").write_text("""<g:gpx version="1.0" xmlns:g="urn:gpx">
        <g:name>File</g:name><g:trk><g:trkseg><g:trkpt lat="1" lon="2">
        <g:time>2026-01-05T08:00:00Z</g:time><g:course>45</g:course><g:speed>3</g:speed>
        <x:name>Foreign</x:name></g:trkpt></g:trkseg></g:trk></g:gpx>""")
    script = "SELECT track, name, course, speed FROM read_gpx('old.xml')"
    assert sightline.rows(script) == [(None, None, 45, 3)]


def test_bad_points_are_named(sightline):
    bad = {
        'lat="-118.25" lon="34">': "the latitude is -118.25, outside -90 to 90; the longitude and "
        "the latitude may be swapped",
        'lat="1" lon="181">': "the longitude is 181, outside -180 to 180",
        'lat="1">': "the point has no attribute lon",
        'lat="NaN" lon="1">': "lat: 'NaN' is not a number",
        'lat="47,123" lon="1">': "lat: '47,123' is not a number with a decimal point",
        'lat="1" lon="1"><ele>high</ele>': "ele: 'high' is not a number",
        'lat="1" lon="1"><sat>1.5</sat>': "sat: '1.5' is not a whole number",
        'lat="1" lon="1"><time>2026-02-30T00:00:00Z</time>': "time: '2026-02-30T00:00:00Z' is not",
    }
    good = 'lat="1" lon="1"><time>2026-01-05T08:00:00Z</time>'
    lines = [f"<wpt {point}</wpt>" for point in [*bad, good]]
    (sightline.folder / "bad.gpx").write_text("\n".join(["<gpx>", *lines, "</gpx>"]))
    rejects = sightline.sql(
        "CREATE SOURCE s FROM 'bad.gpx'; SELECT place, reason, \"row\" FROM sightline.rejected"
    ).rows
    for number, (reject, (text, reason)) in enumerate(zip(rejects, bad.items(), strict=True), 2):
        assert (reject[0], reject[2]) == (f"bad.gpx:{number}", f"<wpt {text}")
        assert reject[1].startswith(reason)
    assert "bad.gpx:2: the latitude is -118.25" in sightline.error("FROM 'bad.gpx'")
    result = sightline.sql("SELECT count(*) FROM read_gpx('bad.gpx', ignore_errors := true)")
    assert (result.rows, "left out 8 points" in result.stderr) == ([(1,)], True)


POINT = '<wpt lat="1" lon="2"><time>2026-01-05T08:00:00Z</time><name>{}</name></wpt>'
DAMAGED = {
    "cut": (f"<gpx>\n{POINT}\n<wpt", "3: the document is cut short"),
    "empty": ("", "1: it is empty"),
    "kml": ("<kml/>", "1: it is not GPX: its first element is <kml>"),
    "tags": (f"<gpx>{POINT}\n<trk></gpx>", "2: the XML is damaged: mismatched tag"),
    "twice": ("<gpx/>\n<gpx/>", "2: the XML is damaged: junk after document element"),
    "entity": (f"<gpx>{POINT.format('&a;')}</gpx>", "1: the XML is damaged: undefined entity"),
    "inner": ('<!DOCTYPE gpx [<!ENTITY a "aa">]><gpx>&a;</gpx>', "1: it has a DOCTYPE"),
    "outer": ('<!DOCTYPE gpx SYSTEM "cut.gpx"><gpx/>', "1: it has a DOCTYPE"),
    "deep": ("<gpx>" + "<a>" * 64, "1: elements are nested more than 64 deep"),
    "tag": ('<gpx a="' + "a" * 2**20, "1: a tag or a comment is longer than max_line"),
    "name": (f"<gpx>{POINT.format('a' * 2**20)}</gpx>", "1: a point is longer than max_line"),
    "code": ("<?xml version='1.0' encoding='runes'?><gpx/>", "1: it is in the encoding 'runes'"),
}


def test_a_damaged_document_is_an_error_with_its_line(sightline):
    for name, (content, _) in DAMAGED.items():
        (sightline.folder / f"{name}.gpx").write_text(content)
    result = sightline.sql("SELECT file FROM read_gpx('*.gpx', ignore_errors := true)")
    assert result.rows == [("cut.gpx",), ("tags.gpx",)]
    for name, (_, reason) in DAMAGED.items():
        assert f"{name}.gpx:{reason}" in result.stderr
    for statement in ("FROM 'cut.gpx'", "CREATE SOURCE s FROM 'cut.gpx'"):
        assert "cut.gpx:3: the document is cut short" in sightline.error(statement)


@pytest.mark.parametrize("path", ["in/live.gpx", "in/"])
def test_a_file_is_followed_as_a_logger_writes_it(sightline, program, path):
    (sightline.folder / "in").mkdir()
    program.rows(f"CREATE SOURCE s FROM '{path}' WITH (follow = true, format = 'gpx')")
    with (sightline.folder / "in/live.gpx").open("w", buffering=1) as file:
        file.write(f"<gpx>{POINT.format('a')}\n")
        await_rows(program, 1)
        file.write(f"{POINT.format('b')}</trk>\n")
        until(lambda: rejected(program))
    assert program.rows("SELECT name FROM s") == [("a",), ("b",)]
    assert rejected(program)[0][0] == "live.gpx:2: the XML is damaged: mismatched tag"
