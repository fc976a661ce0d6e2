"""Sketches: what they keep, what they say of it, and how they follow their input."""

import numpy as np
import pytest

from program import quote

DB = ("--db", "site.db")
# From Monday. Each sensor has a daily wave, and weekends are 20 higher.
WAVES = """
CREATE MACRO wave(sensor, ts) AS
  60 + sensor + 10 * sin(2 * pi() * hour(ts) / 24) + if(isodow(ts) > 5, 20, 0);
CREATE MACRO waves(first, last, step := INTERVAL 1 HOUR) AS TABLE
  SELECT ts, sensor, wave(sensor, ts) AS v
  FROM range(first::TIMESTAMP, last::TIMESTAMP, step) t(ts), range(6) s(sensor) ORDER BY ALL;
"""
FORTNIGHT = WAVES + "CREATE TABLE t AS FROM waves('2026-01-05', '2026-01-19');"
SOURCE = WAVES + "CREATE SOURCE s (ts TIMESTAMP, sensor INT, v DOUBLE);"
HOURLY = "(sensor, ts, v) WITH (step = '1 hour')"


def shown(sightline, sql, *columns):
    """Those columns of SHOW SKETCHES after the statements, for the first sketch."""
    names, row, *_ = sightline.run("--format", "csv", "-c", sql + "; SHOW SKETCHES").rows
    return tuple(row[names.index(column)] for column in columns)


def load_matrix(sightline, matrix):
    """SQL for the table t, from a matrix by hour and sensor."""
    lines = [f"{hour},{s},{v}" for (hour, s), v in np.ndenumerate(matrix) if not np.isnan(v)]
    (sightline.folder / "m.csv").write_text("hour,sensor,v\n" + "\n".join(lines))
    return """CREATE TABLE t AS
        SELECT TIMESTAMP '2026-01-05' + to_hours(hour) AS ts, sensor, v FROM 'm.csv';"""


def test_the_usual_value_knows_the_hour_and_the_kind_of_day(sightline):
    rows = sightline.rows(f"""{FORTNIGHT} CREATE SKETCH h ON t {HOURLY};
        SELECT max(abs(expected('h', sensor, ts + INTERVAL 59 MINUTES) - v)) < 0.02, count(*)
        FROM waves('2026-03-02', '2026-03-09');
        SELECT round(expected('H', '3', '2026-02-03 06:00')),
               round(expected('h', 3, TIMESTAMPTZ '2026-02-03 08:00:00+02')),
               round(expected('h', 3::UTINYINT, TIMESTAMP '1969-12-28 06:00'));
        SELECT expected('h', 99, now()), expected('h', NULL::INT, now()), expected(NULL, 1, now()),
               expected('h', 1, NULL::TIMESTAMP), expected('h', 1, 'infinity'::TIMESTAMP);
        ALTER SKETCH h SET (weekend = 'none');
        SELECT round(expected('h', 0, '2026-02-03 00:00'), 1);
        ALTER SKETCH h SET (weekend = ['Friday', 'saturday']);
        SELECT round(expected('h', 0, '2026-02-03')), round(expected('h', 0, '2026-02-06'));
        ALTER SKETCH h SET (period = '1 week');
        SELECT round(expected('h', 0, '2026-02-06')), round(expected('h', 0, '2026-02-07'));
        SELECT min(period_start), count(*) FROM h""")
    assert rows == [
        (True, 6 * 168),
        (73, 73, 93),
        (None,) * 5,
        (round(60 + 20 * 2 / 7, 1),),
        (64, 70),
        (60, 80),
        ("2026-01-05 00:00:00", 2),
    ]


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_it_follows_the_wall_clock_through_both_changes(sightline, zone):
    rows = sightline.rows(f"""
        CREATE MACRO wall(ts) AS timezone({quote(zone)}, ts::TIMESTAMPTZ);
        CREATE VIEW year AS
          SELECT ts, 'a' AS sensor, hour(wall(ts)) + if(isodow(wall(ts)) > 5, 100, 0) AS v
          FROM range(TIMESTAMP '2025-03-01', TIMESTAMP '2025-11-10', INTERVAL 15 MINUTES) t(ts);
        CREATE SKETCH h ON year (sensor, ts, v)
          WITH (step = '1 hour', time_zone = {quote(zone)}, history = '1 year');
        SELECT count(*) FILTER (NOT coalesce(abs(expected('h', sensor, ts) - v) < 0.1, false)),
               count(*) FILTER (NOT coalesce(abs(recalled('h', sensor, ts) - v) < 0.1, false))
        FROM year;
        SELECT count(*) FILTER (wall(period_start)::TIME <> '00:00') FROM h;
        SELECT count(*) FILTER (raw IS NULL OR abs(raw - expected) > 0.1) FROM refine(year, 'h')""")
    assert rows == [(0, 0), (0,), (0,)]


def test_its_error_is_that_of_the_best_matrix_of_its_rank(sightline):
    random = np.random.default_rng(1)
    for sensors in (10, 40):  # fewer than the steps, and more
        day = random.normal(size=(24, 5)) * [9, 7, 5, 3, 1] @ random.normal(size=(5, sensors))
        day += random.normal(size=day.shape) + 50
        sizes = np.linalg.svd(day - day.mean(axis=0), compute_uv=False)
        sql = load_matrix(sightline, day)
        for rank in (1, 3, 8):
            sql += f"""CREATE OR REPLACE SKETCH h ON t (sensor, ts, v)
                  WITH (step = '1 hour', rank = {rank});
                SELECT rank, error, (SELECT sqrt(avg((v - recalled('h', sensor, ts)) ^ 2)) FROM t)
                FROM h;"""
        for rank, error, recalled in sightline.rows(sql):
            best = np.sqrt(np.sum(sizes[rank:] ** 2) / day.size)
            assert best <= error <= 1.05 * best
            assert error == pytest.approx(recalled)


def test_a_bound_is_met_at_the_readings_and_a_looser_one_takes_less_room(sightline):
    random = np.random.default_rng(2)
    matrix = random.normal(size=(72, 30)).cumsum(axis=0) * np.logspace(-2, 2, 30) + 1000
    matrix[random.random(matrix.shape) < 0.1] = np.nan
    bounds = (20, 1, 0.01, 0.00001)
    sql = load_matrix(sightline, matrix)
    for bound in bounds:
        sql += f"""CREATE OR REPLACE SKETCH h ON t (sensor, ts, v)
              WITH (step = '1 hour', max_error = {bound});
            SELECT sqrt(avg((v - recalled('h', sensor, ts)) ^ 2)), (SELECT max(error) FROM h),
                   (SELECT sum(bytes) FROM h), (SELECT sum(readings) FROM h) = count(*) FROM t;"""
    rows = sightline.rows(sql)
    for bound, (measured, worst_day, _, counts_agree) in zip(bounds, rows, strict=True):
        assert measured <= worst_day <= bound
        assert counts_agree
    sizes = [row[2] for row in rows]
    assert sizes == sorted(set(sizes))


def test_show_gives_its_settings_and_true_size(sightline):
    sql = f"{FORTNIGHT} CREATE SKETCH h ON t (sensor, ts, v) WITH (step = '1 hour', rank = 1)"
    assert shown(
        sightline, sql, "name", "input", "value_column", "period", "step", "sensors", "periods"
    ) == ("h", "t", "v", "1 day", "01:00:00", 6, 14)
    readings, size, saved, last = shown(sightline, sql, "readings", "bytes", "saved", "last_ts")
    assert (readings, last) == (6 * 14 * 24, "2026-01-19 00:00:00")
    assert 14 * (6 + 24) < size < readings * 4
    assert saved == pytest.approx(1 - size / (4 * readings))
    empty = f"{SOURCE} CREATE SKETCH h ON s {HOURLY}"
    assert shown(sightline, empty, "periods", "first_ts", "saved", "error") == (0, None, None, None)


def test_gaps_and_values_that_are_no_readings(sightline):
    rows = sightline.rows(f"""{FORTNIGHT}
        DELETE FROM t WHERE hash(ts, sensor) % 5 = 0;
        DELETE FROM t WHERE sensor = 1 AND hour(ts) = 6;       -- a short gap each day
        DELETE FROM t WHERE sensor = 2 AND hour(ts) < 12;      -- a long one
        DELETE FROM t WHERE sensor = 3 AND isodow(ts) > 5;
        INSERT INTO t SELECT '2026-01-06 06:30', 0,
          unnest(['nan', 'inf', '-1e300', NULL]::DOUBLE[]);
        INSERT INTO t VALUES (NULL, 0, 1), ('2026-01-06', NULL, 1);
        CREATE SKETCH h ON t {HOURLY};
        SELECT round(expected('h', unnest([0, 1, 2]), '2026-02-03 06:00'));
        SELECT round(expected('h', 2, '2026-02-03 18:00')), expected('h', 3, '2026-02-07 06:00'),
               recalled('h', 2, '2026-01-06 06:00'), recalled('h', 0, '2026-02-06 06:00')""")
    assert rows == [(70,), (71,), (None,), (52, None, None, None)]


def test_odd_sensors_and_short_histories_give_null_and_never_nan(sightline):
    rows = sightline.rows(f"""{FORTNIGHT}
        UPDATE t SET v = 60.1 WHERE sensor = 1;
        UPDATE t SET v = 0 WHERE sensor = 2;
        CREATE SKETCH h ON t {HOURLY};
        CREATE SKETCH one_day ON (FROM t WHERE day(ts) = 5) {HOURLY};
        CREATE SKETCH one_row ON (FROM t ORDER BY ALL LIMIT 1) {HOURLY};
        CREATE SKETCH no_row ON (FROM t WHERE false) {HOURLY};
        SELECT anomaly_score('h', unnest([0, 1, 2, 9]), '2026-02-03 06:00', 10) < -10;
        SELECT round(expected('one_day', 0, '2026-02-03')),
               anomaly_score('one_day', 0, '2026-02-03', 1), expected('no_row', 0, '2026-02-03'),
               anomaly_score('h', 0, '2026-02-03', 'nan'::DOUBLE),
               rest_of_day('no_row', [0], '2026-02-03 05:00', '2026-02-03 06:00', 60);
        CREATE TABLE later AS FROM waves('2026-01-19', '2026-01-21') WHERE sensor <> 5
          UNION ALL VALUES (TIMESTAMP '2026-01-20 12:00', 9, 7);
        SELECT sensor, raw, expected IS NULL, round(filled), anomaly FROM refine(later, 'h')
        WHERE ts = '2026-01-20 12:00' AND sensor IN ('5', '9') ORDER BY ALL;
        SELECT sensor, forecast IS NULL FROM forecast(later, 'h')
        WHERE ts = '2026-01-20 12:00' AND sensor IN ('0', '5', '9') ORDER BY ALL;
        {
        "".join(
            f'''SELECT count(*) > 0, bool_and(isfinite(coalesce(expected, 0) + coalesce(filled, 0)
                  + coalesce(smoothed, 0) + coalesce(anomaly, 0))) FROM refine(later, '{name}');
                SELECT count(*) > 0, count(forecast) FROM forecast(later, '{name}');'''
            for name in ("one_day", "one_row", "no_row")
        )
    }""")
    assert rows[:5] == [(True,), (None,), (None,), (None,), (60, None, None, None, None)]
    assert rows[5:10] == [
        (5, None, False, 65, None),
        (9, 7, True, 7, None),
        (0, False),
        (5, True),
        (9, True),
    ]
    assert rows[10:] == [(True, True), (True, 0)] * 3


def test_scores_are_in_usual_spreads(sightline):
    random = np.random.default_rng(3)
    matrix = 100 + random.normal(size=(24 * 42, 4)) * [0.1, 1, 5, 20]
    rows = sightline.rows(f"""{load_matrix(sightline, matrix)}
        CREATE SKETCH h ON (FROM t WHERE ts < '2026-02-02') {HOURLY};
        SELECT avg(anomaly_score('h', sensor, ts, v)), stddev(anomaly_score('h', sensor, ts, v))
        FROM t WHERE ts >= '2026-02-02' GROUP BY sensor""")
    assert len(rows) == 4
    for mean, deviation in rows:
        assert abs(mean) < 0.2
        assert 0.8 < deviation < 1.25


def test_small_sensors_are_kept_as_well_as_large_ones(sightline):
    """More large ones than there are components, and their noise is all that they have."""
    rows = sightline.rows("""
        CREATE TABLE t AS SELECT ts, sensor, sensor < 40 AS is_small,
          if(is_small, 20 + 5 * sin(hour(ts) * (1 + sensor % 3)), 0) AS truth,
          truth + (hash(ts || ':' || sensor) % 1001 / 1000 - 0.5) * if(is_small, 1, 1e4) AS v
        FROM range(TIMESTAMP '2026-01-05', TIMESTAMP '2026-01-10', INTERVAL 5 MINUTES) t(ts),
             range(140) s(sensor);
        CREATE SKETCH h ON t (sensor, ts, v);
        CREATE SKETCH few ON (FROM t WHERE sensor IN (0, 1, 2, 99)) (sensor, ts, v);
        SELECT sqrt(avg((recalled('h', sensor, ts) - v) ^ 2)),
               sqrt(avg((recalled('few', sensor, ts) - v) ^ 2)) FROM t WHERE is_small""")
    assert max(rows[0]) < 0.4  # the noise is 0.29, and the wave 3.5


def test_scores_and_forecasts_are_on_each_sensors_own_scale(sightline):
    noise = np.random.default_rng(9).normal(size=(24 * 28, 5))
    matrix = noise * 1e3 ** np.arange(5)
    rows = sightline.rows(f"""{load_matrix(sightline, matrix)} CREATE SKETCH h ON t {HOURLY};
        SELECT stddev(anomaly_score('h', t.sensor, t.ts, v)), stddev(forecast - v) / stddev(v)
        FROM forecast(t, 'h') f JOIN t ON t.sensor = f.sensor::INT AND t.ts = forecast_ts
        GROUP BY t.sensor""")
    assert [0.8 < score < 1.2 and error < 1.1 for score, error in rows] == [True] * 5


def test_a_reading_from_a_wrong_clock_pushes_out_no_history(sightline):
    rows = sightline.rows(f"""{FORTNIGHT}
        INSERT INTO t VALUES ('1970-01-01', 0, 1), ('2099-01-01', 0, 2);
        CREATE SKETCH h ON t {HOURLY};
        SELECT round(expected('h', 0,
          unnest(['2026-02-03', '2099-01-02', '2026-01-06', '1970-01-02', '2026-01-07'])))""")
    assert rows == [(60,), (2,), (60,), (1,), (60,)]


def test_a_spike_that_comes_in_each_period_is_not_noise(sightline):
    rows = sightline.rows("""
        CREATE TABLE sales AS SELECT ts::DATE AS day, shop,
          100 + if(isodow(ts) = 6, 30, 0) + hash(ts || ':' || shop) % 5 AS sold
        FROM range(TIMESTAMP '2026-01-05', TIMESTAMP '2026-03-02', INTERVAL 1 DAY) t(ts),
             range(3) s(shop);
        CREATE SKETCH weeks ON sales (shop, day, sold) WITH (period = '1 week', step = '1 day');
        SELECT max(abs(expected('weeks', shop, day) - sold)) FROM sales;
        CREATE TABLE jobs AS SELECT ts, host,
          if(hour(ts) = host AND minute(ts) = 0, 90, 10) + hash(ts || ':' || host) % 3 AS load
        FROM range(TIMESTAMP '2026-01-05', TIMESTAMP '2026-01-10', INTERVAL 5 MINUTES) t(ts),
             range(24) s(host);
        CREATE SKETCH days ON jobs (host, ts, load);
        SELECT max(abs(expected('days', host, ts) - load)) FROM jobs""")
    assert max(rows) < (4,)


def test_a_glitch_in_the_history_hides_no_later_anomaly(sightline):
    matrix = 20 + np.random.default_rng(8).normal(size=(24 * 14, 4))
    matrix[60, 0], matrix[30:35, 1] = -9999, 4e9
    rows = sightline.rows(f"""{load_matrix(sightline, matrix)} CREATE SKETCH h ON t {HOURLY};
        SELECT max(abs(expected('h', sensor, ts) - 20)), min(anomaly_score('h', sensor, ts, 30))
        FROM t WHERE isodow(ts) < 6 GROUP BY sensor""")
    assert [off < 1 and score > 5 for off, score in rows] == [True] * 4


def test_a_retention_gives_the_same_answers_however_rows_come(sightline):
    start = f"""{SOURCE}
        CREATE SKETCH h ON s (sensor, ts, v) WITH (step = '1 hour', retention = '4 days');
        CREATE MATERIALIZED VIEW r AS FROM refine(s, 'h');"""
    insert = "INSERT INTO s SELECT ts, sensor, v + day(ts) FROM waves('2026-01-{}', '2026-01-{}');"
    end = "SELECT count(expected), sum(hash(r)) FROM r"
    daily = "".join(insert.format(day, day + 1) for day in range(10, 24))
    whole = sightline.rows(start + insert.format(10, 24) + end)
    assert sightline.rows(start + daily + end) == whole
    assert whole[0][0] > 1000


def test_the_closest_day_gives_the_rest_of_today(sightline):
    rows = sightline.rows(f"""{FORTNIGHT}
        UPDATE t SET v = v - 30 WHERE day(ts) = 14;   -- a slow Wednesday
        UPDATE t SET v = v - 49 WHERE day(ts) = 10;   -- a Saturday that is closer still
        CREATE SKETCH h ON t {HOURLY};
        SELECT closest_day('h', [0, 2, 2, 99, NULL], '2026-02-03 18:00', '2026-02-03 19:00', 22);
        SELECT ts, round(value, 1) FROM (SELECT unnest(rest_of_day(
          'h', ['0', '2'], '2026-02-03 18:00', '2026-02-03 21:30', 22), recursive := true));
        SELECT closest_day('h', [0], '2026-01-14 18:00', '2026-01-14 19:00', 20) <> '2026-01-14',
               closest_day('h', [0], '2026-02-07 18:00', '2026-02-07 19:00', 20),
               closest_day('h', [0], '2026-02-03 21:00', '2026-02-04 01:00', 28),
               rest_of_day('h', [0], '2026-02-03 23:00', '2026-02-04', 20),
               closest_day('h', [99], '2026-02-03 18:00', '2026-02-03 19:00', 20)""")
    assert rows == [
        ("2026-01-14 00:00:00",),
        ("2026-02-03 22:00:00", 26),
        ("2026-02-03 23:00:00", 28.4),
        (True, "2026-01-10 00:00:00", "2026-01-15 00:00:00", "[]", None),
    ]


def jams(days, seed):
    """By hour and sensor: a daily wave, and slow departures that sensors share in threes."""
    random = np.random.default_rng(seed)
    departures = np.zeros((24 * days, 4))
    for hour in range(1, len(departures)):
        departures[hour] = 0.9 * departures[hour - 1] + random.normal(size=4) * 2
    wave = 10 * np.sin(np.arange(len(departures)) * 2 * np.pi / 24)[:, None]
    truth = 60 + wave + np.repeat(departures, 3, axis=1)
    return truth, truth + random.normal(size=truth.shape) * 3


def test_filling_smoothing_and_forecasts_come_closer_to_the_truth(sightline):
    truth, readings = jams(42, 4)
    first = 24 * 28
    hidden = np.random.default_rng(5).random(truth.shape) < 0.15
    hidden[:first] = False
    hidden[first + 50 : first + 53] = True  # no sensor is heard
    hours = "epoch(ts - TIMESTAMP '2026-01-05')::INT // 3600"
    rows = sightline.rows(f"""{load_matrix(sightline, np.where(hidden, np.nan, readings))}
        CREATE SKETCH h ON (FROM t WHERE ts < '2026-02-02') {HOURLY};
        SELECT expected, filled, smoothed, forecast
        FROM refine(t, 'h') JOIN forecast(t, 'h', ahead := INTERVAL 1 HOUR) USING (sensor, ts)
        WHERE {hours} >= {first} ORDER BY ts, sensor::INT""")
    expected, filled, smoothed, forecast = np.array(rows, float).T.reshape(4, -1, 12)
    truth, readings, hidden = truth[first:], readings[first:], hidden[first:]

    def error(guess, wanted, where=...):
        return np.sqrt(np.mean((guess - wanted)[where] ** 2))

    assert error(filled, readings, ~hidden) == 0
    assert error(filled, truth, hidden) < 0.55 * error(expected, truth, hidden)
    assert error(smoothed, truth, ~hidden) < 0.8 * error(readings, truth, ~hidden)
    assert error(forecast[:-1], truth[1:]) < 0.7 * error(expected[1:], truth[1:])
    assert error(forecast[:-1], truth[1:]) < 0.7 * error(readings[:-1], truth[1:])


def test_the_targets_on_the_speeds_of_los_angeles(sightline, shared):
    speeds = np.loadtxt(shared("traffic/los_speed.csv.gz"), delimiter=",", skiprows=1)
    lines = (f"{step},{sensor},{mph}" for (step, sensor), mph in np.ndenumerate(speeds))
    (sightline.folder / "la.csv").write_text("step,sensor,mph\n" + "\n".join(lines))
    *forecasts, (filled, usual) = sightline.rows("""
        CREATE TABLE t AS SELECT TIMESTAMP '2012-03-01' + to_minutes(5 * step) AS ts, step,
                                 sensor::TEXT AS sensor, mph FROM 'la.csv';
        CREATE SKETCH h ON (FROM t WHERE step < 1612) (sensor, ts, mph);
        CREATE TABLE recent AS FROM t WHERE step >= 1612 - 24;
        SELECT sqrt(avg((forecast - mph) ^ 2)) FROM forecast(recent, 'h') f
        JOIN t ON t.sensor = f.sensor AND t.ts = forecast_ts
        WHERE f.ts >= '2012-03-06 14:20' GROUP BY ahead ORDER BY ahead;
        SELECT sqrt(avg((filled - mph) ^ 2)), sqrt(avg((expected - mph) ^ 2))
        FROM refine((FROM recent WHERE hash(sensor || ':' || step // 12) % 5 > 0), 'h')
        JOIN t USING (sensor, ts) WHERE raw IS NULL AND step >= 1612""")
    for (error,), last_value in zip(forecasts, (6.4, 8.2, 10.9), strict=True):
        assert error < min(0.9 * last_value, usual)
    assert filled < 0.7 * usual


QUERIES = {
    "looked_up": "SELECT *, expected('h', sensor, ts), anomaly_score('h', sensor, ts, v) FROM s",
    "refined": "FROM refine(s, 'h')",
    "ahead": "FROM forecast(s, 'h', ahead := ['1 hour', '3 hours'])",
    "days": """SELECT window_end, rest_of_day('h', list(sensor), window_start, window_end,
               round(avg(v), 6)) FROM tumble(s, ts, INTERVAL 6 HOURS) GROUP BY window_start, 1""",
}


def test_views_equal_their_queries_however_rows_come(sightline):
    """The sketch grows meanwhile. Rows are up to 5 hours out of order, and it is reopened."""
    _, readings = jams(12, 6)
    readings[100:130] = np.nan
    readings[np.random.default_rng(7).random(readings.shape) < 0.1] = np.nan
    order = "ts + to_hours((hash(ts, sensor) % 5)::INT)"
    start = f"""{load_matrix(sightline, readings)}
        CREATE SOURCE s (ts TIMESTAMP, sensor INT, v DOUBLE) WITH (lateness = '5 hours');
        INSERT INTO s FROM t WHERE {order} < '2026-01-07 12:00';
        CREATE SKETCH h ON s (sensor, ts, v) WITH (step = '1 hour', history = '1 week');
        {"".join(f"CREATE MATERIALIZED VIEW {n} AS {q};" for n, q in QUERIES.items())}"""
    end = "ALTER SOURCE s ADVANCE TO 'infinity';" + "".join(
        f"""SELECT count(*), sum(hash(x)),
            (SELECT count(*) FROM (({query}) EXCEPT ALL FROM {name})),
            count(*) = (SELECT count(*) FROM ({query})) FROM {name} x;"""
        for name, query in QUERIES.items()
    )

    def inserts(first, last, hours):
        return "".join(
            f"""INSERT INTO s FROM t WHERE epoch({order} - TIMESTAMP '2026-01-05') // 3600
                BETWEEN {hour} AND {min(hour + hours, last) - 1};"""
            for hour in range(first, last, hours)
        )

    whole = sightline.rows(start + inserts(60, 300, 240) + end)
    sightline.rows(start + inserts(60, 170, 7), *DB)
    assert sightline.rows(inserts(170, 300, 13) + end, *DB) == whole
    assert all(count > 30 and wrong == 0 and same for count, _, wrong, same in whole)


def test_it_takes_in_each_period_that_ends_and_forgets_by_its_history(sightline):
    usual = "SELECT round(expected('h', 0, '2026-03-02')), count(*) FROM h;"
    rows = sightline.rows(f"""{SOURCE}
        CREATE SKETCH h ON s (sensor, ts, v) WITH (step = '1 hour', history = '2 days');
        INSERT INTO s FROM waves('2026-01-05', '2026-01-06'); {usual}
        INSERT INTO s SELECT ts, sensor, v - 10 FROM waves('2026-01-06', '2026-01-07'); {usual}
        INSERT INTO s SELECT ts, sensor, v - 20 FROM waves('2026-01-07', '2026-01-08'); {usual}
        ALTER SOURCE s ADVANCE TO '2026-01-08'; {usual}
        SELECT expected('h', 0, '2026-01-05'), round(expected('h', 0, '2026-01-06'));
        REFRESH SKETCH h;
        SELECT round(expected('h', 0, '2026-01-05'));
        ALTER SKETCH h SET (retention = '1 day'); WAIT; {usual}""")
    assert rows == [(None, 0), (60, 1), (55, 2), (45, 3), (None, 60), (45,), (40, 1)]


def test_a_sketch_of_a_table_changes_when_it_is_refreshed(sightline):
    usual = "SELECT round(expected('h', 0, '2026-03-02'));"
    sql = f"{FORTNIGHT} CREATE SKETCH h ON t {HOURLY}; UPDATE t SET v = v + 5; {usual}"
    assert sightline.rows(sql, *DB) == [(60,)]
    assert sightline.rows(f"{usual} REFRESH SKETCH h; {usual}", *DB) == [(60,), (65,)]
    sightline.rows(
        "CREATE VIEW plain AS SELECT expected('h', 0, '2026-03-02') AS x;EXPORT DATABASE 'out'", *DB
    )
    assert sightline.rows("IMPORT DATABASE 'out'; SELECT round(x) FROM plain") == [(65,)]
    assert "the sketch h" in sightline.error("DROP TABLE t", *DB)
    # A change that fails leaves it as it was.
    result = sightline.sql(
        f"CREATE OR REPLACE SKETCH h ON (SELECT ts, sensor, 'x' AS v FROM t) {HOURLY}", *DB
    )
    assert "Could not convert" in result.stderr
    assert sightline.rows(usual, *DB) == [(65,)]


def test_an_anomaly_fires_a_rule_and_what_uses_a_sketch_holds_it(sightline):
    rows = sightline.rows(
        f"""{SOURCE}
        INSERT INTO s FROM waves('2026-01-05', '2026-01-19');
        CREATE SKETCH h ON s {HOURLY};
        CREATE TABLE alerts (ts TIMESTAMP, sensor INT);
        CREATE RULE slow ON s WHEN anomaly_score('h', NEW.sensor, NEW.ts, NEW.v) < -4
          DO INSERT INTO alerts VALUES (NEW.ts, NEW.sensor);
        CREATE MATERIALIZED VIEW refined AS FROM refine(s, 'h');
        INSERT INTO s SELECT ts, sensor, if(sensor = 2 AND hour(ts) = 9, 20, v)
          FROM waves('2026-01-19', '2026-01-20');
        FROM alerts; SELECT ts, sensor FROM refined WHERE anomaly < -4""",
        *DB,
    )
    assert rows == [("2026-01-19 09:00:00", 2)] * 2
    message = sightline.error("DROP SKETCH h", *DB)
    assert "the rule slow" in message
    assert "the materialized view refined" in message
    assert "the sketch h" in sightline.error("DROP SOURCE s", *DB)
    sql = "DROP SKETCH h CASCADE; SHOW SKETCHES; SHOW RULES; SHOW TABLES"
    assert sightline.rows(sql, *DB) == [("alerts",), ("s",)]


def test_it_is_not_built_anew_from_less_than_it_had(sightline):
    sightline.rows(
        f"""{SOURCE} ALTER SOURCE s SET (retention = '1 day');
        CREATE SKETCH h ON s {HOURLY};
        INSERT INTO s FROM waves('2026-01-05', '2026-01-19'); WAIT""",
        *DB,
    )
    for statement in ("REFRESH SKETCH h", "ALTER SKETCH h SET (rank = 2)"):
        assert "retention has deleted rows" in sightline.error(statement, *DB)
    sql = "ALTER SKETCH h SET (weekend = 'none'); SELECT count(*) FROM h"
    assert sightline.rows(sql, *DB) == [(13,)]


def test_a_deploy_changes_only_what_differs(sightline):
    def deploy(options):
        (sightline.folder / "site.sql").write_text(f"""{SOURCE}
            CREATE SKETCH h ON s (sensor, ts, v) WITH (step = '1 hour'{options});
            CREATE MATERIALIZED VIEW e AS SELECT ts, expected('h', sensor, ts) FROM s;
            CREATE MATERIALIZED VIEW r AS FROM refine(s, 'h')""")
        result = sightline.run("deploy", *DB, "site.sql")
        assert result.status == 0, result.stderr
        return next(line.split()[0] for line in result.stdout.splitlines() if "sketch" in line)

    steps = ["", "", ", weekend = 'none'", ", weekend = 'none', rank = 2"]
    assert [deploy(options) for options in steps] == ["created", "unchanged", "altered", "replaced"]


BAD = {
    "CREATE SKETCH g ON nothing (a, b, c)": "nothing does not exist",
    "CREATE SKETCH g ON t (sensor, ts, speed)": '"speed" not found',
    "CREATE SKETCH g ON t (ts, sensor, v)": "must be a timestamp, and sensor is not",
    "CREATE SKETCH g ON t (sensor, ts)": "expected the column of values",
    "CREATE SKETCH g ON 'a.csv' (sensor, ts, v)": "a name, or a query in parentheses",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (step = '7 minutes')": "step must divide",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (step = '1 second')": "2016 steps at most",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (period = '1 month')": "period must be",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (period = '0 days')": "period must be",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (rank = 0)": "rank",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (rank = 1.5)": "whole number",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (rank = 1, max_error = 1)": "not both",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (history = '1 hour')": "history must be",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (time_zone = 'Mars')": "no time zone 'Mars'",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (weekend = 'sat')": "weekend cannot be 'sat'",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (stop = 1)": "stop",
    "CREATE SKETCH g ON t (sensor, ts, v) WITH (retention = 0)": "would know nothing",
    "CREATE SKETCH h ON t (sensor, ts, v)": "there is a sketch h already",
    "CREATE SINK k FROM h INTO 'k.csv'": "h is a sketch",
    "DROP MATERIALIZED VIEW h": "h is a sketch, not a materialized view",
    "DELETE FROM h": "sketch",
    "SELECT expected('g', 1, now()) WHERE false": "there is no sketch g",
    "SELECT expected('h', 1, 'noon')": "'noon' is not a timestamp",
    "SELECT closest_day('h', [1], now(), now(), 1)": "must end after it starts",
    "FROM refine(t, 'g')": "there is no sketch g",
    "FROM refine(t, h)": "in single quotes",
    "FROM refine((SELECT 1 AS x), 'h')": "the three columns that the sketch was made on",
    "FROM forecast(t, 'h', ahead := INTERVAL 90 MINUTES)": "whole steps of the sketch h",
    "FROM forecast(t, 'h', ahead := [])": "from 1 to 48",
    "SELECT sightline_refine('h', ['x'::BLOB], 0, 3600000000)": "damaged",
}


def test_mistakes_are_named(server):
    for statement in f"{FORTNIGHT} CREATE SKETCH h ON t {HOURLY}".split(";"):
        server.rows(statement)
    for statement, wanted in BAD.items():
        error = server.sql(statement).error
        assert wanted in f"{error['message']} {error.get('hint')}", statement
    assert [row[0] for row in server.rows("SHOW SKETCHES")] == ["h"]
