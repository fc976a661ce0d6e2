-- For demo_files.c: checks `places` and `cells`, and parts the last day from the history.
CREATE TEMP MACRO refuse(file, number, problem) AS error(format('{}: row {}: {}', getvariable(file), number, problem));
CREATE TEMP MACRO shown(cell) AS '''' || left(coalesce(cell, ''), 80) || '''';
CREATE TEMP MACRO number(cell) AS try_cast(cell AS DOUBLE);
CREATE TEMP MACRO is_within(cell, most) AS coalesce(abs(number(cell)) <= most, false);

SELECT refuse('sensors_file', "#", problem) FROM (
  SELECT "#", CASE
    WHEN coalesce(sensor, '') = '' THEN 'it names no sensor'
    WHEN row_number() OVER (PARTITION BY sensor ORDER BY "#") > 1 THEN 'the sensor ' || shown(sensor) || ' is there twice'
    WHEN NOT is_within(longitude, 180) THEN shown(longitude) || ' is not a longitude, from -180 to 180'
    WHEN NOT is_within(latitude, 90) THEN shown(latitude) || ' is not a latitude, from -90 to 90'
      || if(is_within(latitude, 180) AND is_within(longitude, 90), '; are longitude and latitude swapped?', '') END AS problem
  FROM places QUALIFY problem IS NOT NULL ORDER BY "#" LIMIT 1);

CREATE TABLE sensors AS SELECT sensor, street, ST_Point(number(longitude), number(latitude)) AS position FROM places;

SELECT error('--start and --step are for rows without times, and ' || getvariable('readings_file') || ' has them')
WHERE getvariable('has_times') AND (getvariable('start') IS NOT NULL OR getvariable('step') IS NOT NULL);
SET VARIABLE start = coalesce(getvariable('start'), '2012-03-01 00:00');
SET VARIABLE step = coalesce(getvariable('step'), 5);

-- A time that names no offset is local.
SET SESSION TimeZone = getvariable('time_zone');
CREATE TEMP TABLE moments AS
  SELECT time, timezone('UTC', try_cast(time AS TIMESTAMPTZ)) AS ts FROM (SELECT DISTINCT time FROM cells);
SET VARIABLE first_ts = timezone('UTC', getvariable('start')::TIMESTAMPTZ);

CREATE TEMP TABLE typed AS
  SELECT "#", time, sensor, speed, number(speed) / getvariable('unit') AS mph,
    if(getvariable('has_times'), moments.ts, getvariable('first_ts') + to_minutes(("#" - 1) * getvariable('step'))) AS ts
  FROM cells LEFT JOIN moments USING (time);

SELECT refuse('readings_file', "#", problem) FROM (
  SELECT "#", CASE
    WHEN NOT coalesce(year(ts) BETWEEN 1900 AND 9000, false) THEN shown(time) || ' is not a time such as 2012-03-01 08:00'
    WHEN coalesce(sensor, '') = '' THEN 'it names no sensor'
    WHEN mph IS NULL AND upper(trim(speed)) NOT IN ('', 'NULL', 'NA', 'N/A') THEN shown(speed) || ' is not a speed' END AS problem
  FROM typed WHERE problem IS NOT NULL ORDER BY "#" LIMIT 1);

-- As with the columns date and hour: each day's readings would all fall on its midnight.
SELECT error(getvariable('readings_file') || ' has days but no times of day; give times such as 2012-03-01 08:00')
WHERE getvariable('has_times') AND (SELECT bool_and(try_cast(time AS TIMESTAMP)::TIME = TIME '00:00') FROM moments);

CREATE TABLE recording AS SELECT ts, sensor, mph FROM typed SEMI JOIN sensors USING (sensor) WHERE isfinite(mph) ORDER BY ts;
SELECT error(getvariable('readings_file') || ' has no reading of a sensor in ' || getvariable('sensors_file'))
WHERE NOT EXISTS (FROM recording);

SET VARIABLE too_fast = (
  SELECT format('{} of the {} speeds in {} are over 120 mph, and are left out; if they are km/h, name their column kmh',
    count(*) FILTER (mph > 120), count(*), getvariable('readings_file'))
  FROM recording HAVING count(*) FILTER (mph > 120) > count(*) / 100 AND getvariable('unit') = 1);

-- A reading at the stroke of midnight does not make a day.
SET VARIABLE last_ts = (SELECT max(ts) FROM recording);
SET VARIABLE day = timezone('UTC', getvariable('last_ts') - INTERVAL 1 SECOND)::DATE;
SET VARIABLE midnight = timezone('UTC', getvariable('day')::TIMESTAMPTZ);
SET VARIABLE closing = date_trunc('minute', getvariable('last_ts')) + INTERVAL 1 MINUTE;
SET VARIABLE opening = least(getvariable('midnight') + INTERVAL 7 HOURS,
  date_trunc('minute', getvariable('midnight') + (getvariable('closing') - getvariable('midnight')) / 2));
SET SESSION TimeZone = 'UTC';

CREATE TABLE history AS FROM recording WHERE ts < getvariable('midnight') AND mph > 0 AND mph <= 120;
DELETE FROM recording WHERE ts < getvariable('midnight');
CREATE MACRO replayed(first_ts, end_ts) AS TABLE FROM recording WHERE ts >= first_ts AND ts < end_ts;
SELECT error(getvariable('readings_file') || ' has no speed from before its last day, ' || getvariable('day') || ', to be the history'
  || coalesce(': ' || getvariable('too_fast'), ''))
WHERE NOT EXISTS (FROM history);

-- No finer than the readings come.
SET VARIABLE usual_gap = (
  SELECT median(gap) FROM (SELECT epoch(ts - lag(ts) OVER (PARTITION BY sensor ORDER BY ts)) / 60 AS gap FROM recording));
SET VARIABLE sketch_minutes = coalesce([m FOR m IN [5, 10, 15, 20, 30] IF m >= round(getvariable('usual_gap'))][1], 60);

SET VARIABLE notes = concat_ws(chr(10),
  if(getvariable('has_times'), NULL, format('{} has no times, so its rows are taken to be {} minutes apart, from {}.',
    getvariable('readings_file'), getvariable('step'), getvariable('start'))),
  (SELECT format('warning: sensors that {} does not place are left out: {}, such as {}', getvariable('sensors_file'), count(DISTINCT sensor), min(sensor))
   FROM typed ANTI JOIN sensors USING (sensor) HAVING count(*) > 0),
  'warning: ' || getvariable('too_fast'),
  format('Replaying {} for {} sensors, with the days before as history.', getvariable('day'), (SELECT count(*) FROM sensors)));

DROP TABLE typed;
DROP TABLE given_readings;
