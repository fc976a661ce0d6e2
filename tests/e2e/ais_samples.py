"""AIS sentences from pyais's encoder, and the rows that pyais's decoder says they hold."""

import json
import math
import random
from functools import reduce

import pyais
from pyais import messages

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-./\"\\'"
T0 = 1767600000  # 2026-01-05 08:00:00


def summed(body):
    return f"{body}*{reduce(lambda total, letter: total ^ ord(letter), body, 0):02X}"


def tagged(tags, sentence):
    return f"\\{summed(tags)}\\{sentence}"


def sentence(payload, fill=0, count=1, number=1, key="", channel="A", address="AIVDM"):
    return "!" + summed(f"{address},{count},{number},{key},{channel},{payload},{fill}")


def payload_of(sentences):
    fields = [line.split(",") for line in sentences]
    return "".join(field[5] for field in fields), int(fields[-1][6][0])


def position(mmsi, lon=4.5, lat=52.25, **options):
    made = pyais.encode_dict({"type": 1, "mmsi": mmsi, "lon": lon, "lat": lat})
    return sentence(*payload_of(made), **options)


def voyage(mmsi, key=1, count=2, **options):
    """The parts of a message of type 5, whose first and last both show the MMSI."""
    fields = {"type": 5, "mmsi": mmsi, "shipname": f"N{mmsi}", "destination": f"{mmsi:X>19}"}
    payload, fill = payload_of(pyais.encode_dict(fields))
    size = math.ceil(len(payload) / count)
    return [
        sentence(payload[n * size :][:size], fill * (n + 1 == count), count, n + 1, key, **options)
        for n in range(count)
    ]


# The ships' MMSIs, negative for a row that was joined from the parts of two.
SHIPS = "if(type <> 5 OR ltrim(destination, 'X') = mmsi::TEXT, mmsi, -mmsi)"

LAYOUTS = """1 2 3 4 5 6Default 7 8Default 9 10 11 12 13 14 15 16DestinationA 16DestinationAB
    17 18 19 20 21 22Addressed 22Broadcast 23 24PartA 24PartB 24PartBAuxiliaryCraft 27
    25AddressedStructured 25BroadcastStructured 25AddressedUnstructured 25BroadcastUnstructured
    26AddressedStructured 26BroadcastStructured 26AddressedUnstructured 26BroadcastUnstructured"""
CLASSES = [f"MessageType{name}" for name in LAYOUTS.split()]


def random_value(rng, kind, name, width, variant):
    in_minutes = variant[11:13] in ("17", "22", "23")
    if name.endswith(("lon", "lat")):
        limit = 180 if name.endswith("lon") else 90
        degrees = rng.choice([limit + 1, limit, -limit, *[rng.uniform(-limit, limit)] * 9])
        return round(degrees * 60, 1) if in_minutes else degrees
    fixed = {
        "addressed": "Addressed" in variant,
        "structured": "Structured" in variant,
        "partno": int("PartB" in variant),
        "dac": 999,  # pyais gives no raw data for an application that it knows
        "turn": rng.choice([0, -128, 127, -127, rng.uniform(-700, 700)]),
    }
    if name in fixed:
        return fixed[name]
    if name == "mmsi":
        return rng.randrange(10**7) + (980000000 if "Auxiliary" in variant else 200000000)
    if kind is str:
        length = rng.choice([0, width // 6, rng.randrange(width // 6)])
        return "".join(rng.choices(LETTERS, k=length))
    if kind is bytes:
        is_fixed = variant[11:13] == "26"  # pyais reads that type only at its full length
        return rng.randbytes(math.ceil(width / 8) if is_fixed else rng.randint(1, width // 8))
    raw = rng.choice([0, 2**width - 1, *[rng.randrange(2**width)] * 4])
    is_tenths = kind is float and not (
        variant == "MessageType27" or variant[11:] + name == "9speed"
    )
    return raw / 10 if is_tenths else kind(raw)


def random_messages(each, seed=1):
    """The sentences of `each` messages of every layout."""
    rng = random.Random(seed)
    for variant in CLASSES * each:
        layout = getattr(messages, variant)
        values = {
            field.name: random_value(
                rng, field.metadata["d_type"], field.name, field.metadata["width"], variant
            )
            for field in layout.fields()
            if field.name != "msg_type" and not field.name.startswith(("spare", "empty"))
        }
        number = int("".join(filter(str.isdigit, variant)))
        yield pyais.encode_msg(
            layout.create(msg_type=number, **values),
            sentence_type=rng.choice(["VDM", "VDO"]),
            radio_channel=rng.choice("AB"),
        )


# Our name for each of pyais's that differs.
NAMES = {
    "msg_type": "type",
    "lon": "longitude",
    "lat": "latitude",
    "accuracy": "accurate",
    "alt": "altitude",
    "shipname": "name",
    "callsign": "call_sign",
    "dest_mmsi": "addressee",
    "mmsi1": "addressee",
    "dest1": "addressee",
    "dest2": "addressee2",
    "seqno": "sequence",
    "mmsiseq1": "sequence",
    "cs": "carrier_sense",
    "msg22": "message22",
    "virtual_aid": "virtual",
    "zonesize": "zone_size",
    "partno": "part",
    "vendorid": "vendor",
    "mothership_mmsi": "mother_ship",
    "gnss": "delayed",
    **{f"mmsi{n}": f"addressee{n}" for n in "234"},
    **{f"mmsiseq{n}": f"sequence{n}" for n in "234"},
    **{f"number{n}": f"slots{n}" for n in "1234"},
    **{f"{side}_lon": f"{side}_longitude" for side in ("ne", "sw")},
    **{f"{side}_lat": f"{side}_latitude" for side in ("ne", "sw")},
}
ZERO_IS_NONE = {"imo", "ship_type", "draught", "epfd", "maneuver", "aid_type", "mother_ship"}
ZERO_IS_NONE |= {"addressee", "addressee2", "addressee3", "addressee4", "year", "month", "day"}
GREATEST = {"status": 14, "course": 359.9, "heading": 359, "second": 59, "altitude": 4094}
GREATEST |= {"year": 9999, "month": 12, "hour": 23, "minute": 59}


def bits_of(sentences):
    payload, fill = payload_of(sentences)
    bits = "".join(f"{ord(letter) - 48 - 8 * (letter > 'W'):06b}" for letter in payload)
    return bits[: len(bits) - fill]


def in_our_terms(found):
    """Changes the fields that we give in another shape."""
    kind = found["msg_type"]
    if kind == 17:  # pyais reads these as unsigned
        for name, turn in (("lon", 2**18 / 10), ("lat", 2**17 / 10)):
            found[name] = round(found[name] - turn * (found[name] >= turn / 2), 1)
    if kind in (17, 22, 23):  # pyais gives these in minutes of arc
        found |= {name: found[name] / 60 for name in found if name.endswith(("lon", "lat"))}
    if kind == 5:
        month, day, hour, minute = (found.pop(name) for name in ("month", "day", "hour", "minute"))
        clock = f" {hour:02}:{minute:02}" if hour < 24 and minute < 60 else ""
        found["eta"] = f"{month:02}-{day:02}{clock}" if 1 <= month <= 12 and day else None
    if kind == 21:
        found["aid_status"] = found["reserved_1"]
        extension = found.pop("name_ext") or ""
        found["name"] += extension if len(found["name"]) == 20 else ""
    if "app_id" in found:
        found["dac"], found["fid"] = divmod(found.pop("app_id"), 64)
    if "turn" in found:
        turn = float(found.pop("turn"))
        found["turning"] = {127: "right", -127: "left"}.get(turn)
        found["rate_of_turn"] = None if turn in (127, -127, -128) else turn
    for pair in (("to_bow", "to_stern"), ("to_port", "to_starboard")):
        if found.get(pair[0]) == found.get(pair[1]) == 0:
            found |= dict.fromkeys(pair)


def is_available(name, value, kind):
    most_speed = {9: 1022, 27: 62}.get(kind, 102.2)
    most = (GREATEST | {"speed": most_speed}).get(name)
    if name.endswith(("longitude", "latitude")):
        return value != (181 if name.endswith("longitude") else 91)
    if value == 0 and name in ZERO_IS_NONE:
        return (name, kind) == ("ship_type", 23)
    return value not in ("", b"") and (most is None or value <= most)


def expected_row(sentences):
    """All that pyais finds and is available, under our names."""
    found = pyais.decode(*sentences, error_if_checksum_invalid=True).asdict(enum_as_int=True)
    in_our_terms(found)
    unused = ("spare", "empty", "reserved", "addressed", "structured", "full_name")
    row = {NAMES.get(k, k): v for k, v in found.items() if not k.startswith(unused)}
    row = {k: v for k, v in row.items() if v is not None and is_available(k, v, row["type"])}
    fields = sentences[0].split(",")
    return row | {"channel": fields[4], "own": fields[0].endswith("O")}


def decoded_rows(sightline, table):
    """Each row with its details among its columns, and without NULLs."""
    query = f"""SELECT * EXCLUDE (ts) REPLACE (hex(data) AS data,
                [ST_X(position), ST_Y(position)] AS position) FROM {table}"""
    result = sightline.run("--format", "jsonl", "-c", query)
    assert result.status == 0, result.stderr
    for line in result.stdout.splitlines():
        row = json.loads(line)
        row = {k: v for k, v in row.items() if v is not None}
        place = [row.get("longitude"), row.get("latitude")]
        assert row.pop("position") == (place if None not in place else [None, None])
        if "data" in row:
            row["data"] = bytes.fromhex(row["data"])
        yield json.loads(row.pop("details")) | row
