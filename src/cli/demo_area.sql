-- Q2 to Q7 for one area, under the names by which the console knows those that it has made: see
-- web/src/areas/area-sql.ts, whose rows test_demo_traffic.py holds these to. It is the box around
-- the quarter of the sensors nearest their middle.
CREATE TABLE centre_area AS
  SELECT 'Centre' AS name, 0.3::DOUBLE AS weight,
    ST_MakeEnvelope(min(x) - 0.002, min(y) - 0.002, max(x) + 0.002, max(y) + 0.002) AS shape
  FROM (
    SELECT x, y FROM (
      SELECT ST_X(position) AS x, ST_Y(position) AS y,
        ((x - quantile_disc(x, 0.5) OVER ()) * cos(radians(y))) ^ 2 + (y - quantile_disc(y, 0.5) OVER ()) ^ 2 AS away
      FROM sensors)
    QUALIFY percent_rank() OVER (ORDER BY away) <= 0.25);

CREATE VIEW centre_sensors AS SELECT sensor FROM sensors JOIN centre_area ON ST_Intersects(position, shape);

CREATE MATERIALIZED VIEW centre_speeds WITH (retention = '2 days') AS
  -- Q2: the readings in the area.
  SELECT ts, sensor, mph FROM speeds WHERE sensor IN (SELECT sensor FROM centre_sensors);

CREATE MATERIALIZED VIEW centre_raw_speed WITH (retention = '2 days') AS
  -- Q3: their mean in each minute that has any.
  SELECT window_start AS ts, avg(mph) AS raw, count(*) AS readings
  FROM tumble(centre_speeds, ts, INTERVAL 1 MINUTE) GROUP BY ALL;

CREATE MATERIALIZED VIEW centre_usual_speed WITH (retention = '2 days') AS
  -- Q4: the usual mean of the area's sensors. It goes on while they are silent.
  SELECT ts, avg(expected('usual', sensor, ts)) AS usual
  FROM (SELECT DISTINCT window_start AS ts FROM tumble(speeds, ts, INTERVAL 1 MINUTE)), centre_sensors
  GROUP BY ALL;

CREATE MATERIALIZED VIEW centre_refined_speed WITH (retention = '2 days') AS
  -- Q5: the blend of the two, or the one that there is.
  SELECT ts, raw, usual, coalesce(weight * usual + (1 - weight) * raw, raw, usual) AS refined
  FROM centre_usual_speed LEFT JOIN centre_raw_speed USING (ts), centre_area;

CREATE MATERIALIZED VIEW centre_recent_speed WITH (retention = '2 days') AS
  -- Q6: its mean over the last 15 minutes.
  SELECT ts, ts - INTERVAL 14 MINUTES AS start_ts, ts + INTERVAL 1 MINUTE AS end_ts,
    avg(refined) OVER (ORDER BY ts RANGE INTERVAL 14 MINUTES PRECEDING) AS recent
  FROM centre_refined_speed;

CREATE MATERIALIZED VIEW centre_predicted_speed WITH (retention = '2 days') AS
  -- Q7: the past day that was closest to that in those minutes, and how it went on.
  SELECT ts, closest_day('usual', members, start_ts, end_ts, recent) AS like_day,
    rest_of_day('usual', members, start_ts, end_ts, recent) AS rest
  FROM centre_recent_speed, (SELECT list(sensor ORDER BY sensor) AS members FROM centre_sensors);
