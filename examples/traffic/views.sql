-- Q1 to Q7 of GeoInsight (Kazemitabar et al., PVLDB 3(2), 2010). They read the table `sensors` and
-- the source `readings`.

-- Each row is one area to watch. `weight` is the share of history in its refined speed. A change
-- acts on the minutes that follow.
CREATE TABLE areas (
  area TEXT PRIMARY KEY,
  shape GEOMETRY NOT NULL,
  weight DOUBLE NOT NULL DEFAULT 0.3 CHECK (weight BETWEEN 0 AND 1));

-- Sensors stand still, so each is tested against the areas, and not each of its readings.
CREATE VIEW area_sensors AS
  SELECT area, sensor FROM sensors JOIN areas ON ST_Within(position, shape);

-- Q1: the readings that can be believed, with their place. A broken loop reports 0.
CREATE MATERIALIZED VIEW speeds AS
  SELECT ts, sensor, mph, street, position
  FROM readings JOIN sensors USING (sensor) WHERE mph > 0 AND mph <= 120;

-- Their history, which takes in each day as it ends.
CREATE SKETCH usual ON speeds (sensor, ts, mph)
  WITH (period = '1 day', step = '5 minutes', time_zone = 'America/Los_Angeles');

-- Q2: those in an area.
CREATE MATERIALIZED VIEW area_speeds AS
  SELECT area, ts, sensor, mph FROM speeds JOIN area_sensors USING (sensor);

-- Q3: their mean in each minute that has any.
CREATE MATERIALIZED VIEW raw_speed AS
  SELECT area, window_start AS ts, avg(mph) AS raw, count(*) AS readings
  FROM tumble(area_speeds, ts, INTERVAL 1 MINUTE) GROUP BY ALL;

-- Q4: the usual mean of all the area's sensors, or NULL if none has a history. Its minutes are
-- those of the whole feed, so it goes on while the area is silent.
CREATE MATERIALIZED VIEW usual_speed AS
  SELECT area, ts, avg(expected('usual', sensor, ts)) AS usual
  FROM (SELECT DISTINCT window_start AS ts FROM tumble(readings, ts, INTERVAL 1 MINUTE)), area_sensors
  GROUP BY ALL;

-- Q5: the blend of the two, or the one that there is.
CREATE MATERIALIZED VIEW refined_speed AS
  SELECT area, ts, raw, usual, coalesce(weight * usual + (1 - weight) * raw, raw, usual) AS refined
  FROM usual_speed LEFT JOIN raw_speed USING (area, ts) JOIN areas USING (area);

-- Q6: its mean over the last 15 minutes.
CREATE MATERIALIZED VIEW recent_speed AS
  SELECT area, ts, ts - INTERVAL 14 MINUTES AS start_ts, ts + INTERVAL 1 MINUTE AS end_ts,
    avg(refined) OVER (PARTITION BY area ORDER BY ts RANGE INTERVAL 14 MINUTES PRECEDING) AS recent
  FROM refined_speed;

-- Q7: the past day on which the area was closest to that in those minutes, and how that day went on.
CREATE MATERIALIZED VIEW predicted_speed AS
  SELECT area, ts, closest_day('usual', members, start_ts, end_ts, recent) AS like_day,
    rest_of_day('usual', members, start_ts, end_ts, recent) AS rest
  FROM recent_speed JOIN (SELECT area, list(sensor ORDER BY sensor) AS members FROM area_sensors GROUP BY area) USING (area);
