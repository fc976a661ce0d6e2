-- An invented city: its `roads`, its `sensors`, and `simulated(first_ts, end_ts, step)`, which gives
-- their readings at any times. A reading depends only on its sensor and its time. The variable
-- `sensors` says how many there are.

CREATE MACRO chance(seed) AS hash(seed) % 1000000 / 1000000;
CREATE MACRO ramp(x) AS least(1, greatest(0, x));
CREATE MACRO hump(hours, peak, half) AS pow(cos(pi() / 2 * least(1, abs(hours - peak) / half)), 2);

-- Each freeway is two carriageways. Places are in km east and north of the centre.
CREATE TABLE carriageways AS
  SELECT row_number() OVER (ORDER BY name, side) - 1 AS way, name || ' ' || headings[side] AS street,
    x0, y0, x1, y1, bend, side, if(x0 = x1 AND y0 = y1, 2 * pi() * bend, sqrt((x1 - x0) ^ 2 + (y1 - y0) ^ 2)) AS length
  FROM (VALUES
    ('Alder Freeway',   -24,  -3, 25,   4,  2.5, ['East', 'West']),
    ('Basalt Freeway',   -3, -18,  4,  19, -2.0, ['North', 'South']),
    ('Cinder Freeway',  -19,  15, 18, -15,  3.0, ['East', 'West']),
    ('Dune Parkway',    -21, -14, 20,  16,  5.5, ['North', 'South']),
    ('Estuary Highway', -22,  -9, 12, -19, -2.0, ['East', 'West']),
    ('Ring Road',         1,   0,  1,   0, 10.0, ['Outer', 'Inner'])) freeways(name, x0, y0, x1, y1, bend, headings),
    (VALUES (1), (2)) sides(side);

-- The longitude and latitude at a share of the way along each. Traffic keeps to the right. The city
-- is in the Mojave Desert, where a street map has land, its time zone, and no town of its own.
CREATE MACRO places_along(shares) AS TABLE
  SELECT way, street, share, share * length AS km,
    round(-116 + if(is_ring, x0 + 1.2 * radius * cos(2 * pi() * t), x0 + (x1 - x0) * t - aside * (y1 - y0) / length) / 91.2, 5) AS longitude,
    round(35 + if(is_ring, y0 + radius * sin(2 * pi() * t), y0 + (y1 - y0) * t + aside * (x1 - x0) / length) / 110.9, 5) AS latitude
  FROM (
    SELECT *, x0 = x1 AND y0 = y1 AS is_ring, if(side = 1, share, 1 - share) AS t,
      bend * sin(pi() * t) + 0.6 * sin(15 * t + bend) + 0.5 * (side - 1.5) AS aside,
      bend + 0.5 * sin(6 * pi() * t) - 0.5 * (side - 1.5) AS radius
    FROM carriageways, (SELECT unnest(shares) AS share));

CREATE TABLE roads AS
  SELECT street, ('LINESTRING(' || string_agg(longitude || ' ' || latitude, ', ' ORDER BY share) || ')')::GEOMETRY AS shape
  FROM places_along([i / 100 FOR i IN range(101)]) GROUP BY street ORDER BY street;

SET VARIABLE sensors_a_way = ceil(coalesce(getvariable('sensors'), 360) / 12)::INT;
CREATE TEMP TABLE placed AS
  SELECT *, (100001 + row_number() OVER (ORDER BY share, way) - 1)::TEXT AS sensor,
    62 + 8 * chance((way, share, 'free')) AS free_mph, chance((way, share, 'health')) AS health
  FROM places_along([(i + 0.5) / getvariable('sensors_a_way') FOR i IN range(getvariable('sensors_a_way'))])
  ORDER BY sensor LIMIT coalesce(getvariable('sensors'), 360);

CREATE TABLE sensors AS SELECT sensor, street, ST_Point(longitude, latitude) AS position FROM placed;
CREATE TABLE detectors AS SELECT sensor, way, km, free_mph, health FROM placed;

-- The queues on each carriageway, as the km of their heads and tails. One forms on the way into the
-- centre, mostly in the morning, and one on the way out, mostly in the evening. In any three hours
-- there may be a crash, whose queue grows upstream at 12 km/h and then clears from its head.
CREATE MACRO queues(first_ts, end_ts, step) AS TABLE
  SELECT ts, way, hours, 0.47 * length AS in_head, 0.85 * length AS out_head,
    in_head - load * if(is_weekend, 4 * hump(hours, 13, 4), 15 * hump(hours, 8 + delay, 2.8) + 4 * hump(hours, 17, 2)) AS in_tail,
    out_head - load * if(is_weekend, 3 * hump(hours, 16, 4), 16 * hump(hours, 17.5 + delay, 3.5)) AS out_tail,
    crash_km - 0.6 * greatest(0, since - lasts) AS crash_head,
    if(has_crash AND since > 0, crash_km - 0.2 * since, 1000) AS crash_tail
  FROM (
    SELECT *, local::DATE AS day, hour(local) + minute(local) / 60 AS hours, isodow(local) > 5 AS is_weekend,
      (0.5 + 0.6 * chance((way, 'busy'))) * (0.7 + 0.6 * chance((day, 'weather'))) * (0.85 + 0.3 * chance((day, way))) AS load,
      0.6 * (chance((day, way, 'delay')) - 0.5) AS delay,
      (day, hour(local) // 3, way) AS spell, chance((spell, 'crash')) < if(hour(local) >= 6, 0.1, 0.02) AS has_crash,
      length * (0.25 + 0.7 * chance((spell, 'place'))) AS crash_km, 30 + 30 * chance((spell, 'lasts')) AS lasts,
      60 * (hours % 3) - 90 * chance((spell, 'start')) AS since
    FROM (SELECT ts, timezone('America/Los_Angeles', timezone('UTC', ts)) AS local FROM range(first_ts, end_ts, step) times(ts)),
      carriageways);

CREATE MACRO in_queue(km, head, tail) AS ramp((km - tail) / 2) * ramp((head - km) / 0.5);

-- Waves of stop and go run upstream through a queue. One reading in 100 is missing, one is 0, and
-- a few are absurd. One sensor in 100 is dead, and one is stuck at 0. Without `gaps`, what would be
-- missing is 0 too.
CREATE MACRO simulated(first_ts, end_ts, step, gaps := true) AS TABLE
  SELECT ts, sensor, CASE WHEN health < 0.02 OR luck < 0.02 THEN 0 WHEN luck < 0.0205 THEN 255
    ELSE round(greatest(3, free_mph - 5 * ramp(2 - abs(hours - 13) / 4) + 8 * (1000 * luck % 1 - 0.5)
      - greatest(in_queue(km, in_head, in_tail), in_queue(km, out_head, out_tail), 1.3 * in_queue(km, crash_head, crash_tail))
        * (32 + 10 * abs((3 * hours + km / 6) % 1 - 0.5) / 0.5)), 1) END AS mph
  FROM (SELECT *, chance((sensor, ts)) AS luck FROM queues(first_ts, end_ts, step) JOIN detectors USING (way))
  WHERE NOT gaps OR least(health, luck) >= 0.01;

-- What feed.py is to send: Thursday to Wednesday, as in the Los Angeles data.
CREATE TEMP VIEW recording AS
  FROM simulated(TIMESTAMP '2026-01-08 08:00', TIMESTAMP '2026-01-15 08:00', INTERVAL 5 MINUTES) ORDER BY ts, sensor;

SET VARIABLE centre = ST_MakeEnvelope(-116.1, 34.94, -115.9, 35.06);
