-- For demo_files.c: which file is which, and which of its columns mean what. A file's role is
-- 'sensors' or 'readings' if a flag named it, and else 'any'.
CREATE TEMP TABLE surveyed (path TEXT, role TEXT, columns TEXT[]);
CREATE TEMP TABLE places ("#" BIGINT, sensor TEXT, street TEXT, longitude TEXT, latitude TEXT);

SELECT error('--time-zone cannot be ''' || getvariable('time_zone') || ''': it takes a name such as America/Los_Angeles')
WHERE getvariable('time_zone') NOT IN (SELECT name FROM pg_timezone_names());
SELECT error('--start cannot be ''' || getvariable('start') || ''': it takes a time such as 2012-03-01 00:00')
WHERE getvariable('start') IS NOT NULL AND NOT coalesce(isfinite(try_cast(getvariable('start') AS TIMESTAMPTZ)), false);

-- The column with the first of those names that any has. "Speed (km/h)" counts as speed_km_h.
CREATE TEMP MACRO plain(name) AS trim(regexp_replace(lower(name), '[^\pL0-9]+', '_', 'g'), '_');
CREATE TEMP MACRO named(columns, names) AS
  columns[list_filter([list_position([plain(c) FOR c IN columns], n) FOR n IN names], lambda p: p IS NOT NULL)[1]];
CREATE TEMP MACRO quoted(name) AS coalesce('"' || replace(name, '"', '""') || '"', 'NULL::TEXT');

-- pandas leaves the column of its index without a name, for which DuckDB makes one up.
CREATE TEMP VIEW meanings AS
  SELECT *,
    named(columns, ['sensor', 'sensor_id', 'station', 'station_id', 'detector', 'detector_id', 'id']) AS sensor,
    named(columns, ['street', 'road', 'freeway', 'highway', 'name']) AS street,
    named(columns, ['longitude', 'lon', 'lng', 'long']) AS longitude,
    named(columns, ['latitude', 'lat']) AS latitude,
    named(columns, ['ts', 'timestamp', 'datetime', 'time', 'date', 'column0', 'column00', 'column000', 'column0000']) AS ts,
    named(columns, ['mph', 'speed_mph', 'kmh', 'kph', 'speed_kmh', 'speed_kph', 'km_h', 'speed_km_h',
      'speed', 'avg_speed', 'average_speed', 'mean_speed', 'value']) AS speed,
    if(plain(ts) = 'time', named(columns, ['date', 'day']), NULL) AS day,
    ts IS NOT NULL AND sensor IS NOT NULL AND speed IS NOT NULL AS is_long,
    2 * len(list_intersect(columns, (SELECT list(sensor) FROM places))) >= len(columns) AS is_wide
  FROM surveyed;

CREATE TEMP MACRO only_one(paths, wanted, needs) AS CASE
  WHEN len(paths) = 1 THEN paths[1]
  WHEN len(paths) > 1 THEN error(array_to_string(paths, ' and ') || ' could each be the ' || wanted || '; name one with --' || wanted)
  ELSE error(coalesce((SELECT any_value(path) || ' does not have ' FROM surveyed WHERE role = wanted),
    'no CSV or Parquet file in ' || getvariable('folder') || ' has ') || needs) END;

CREATE TEMP MACRO candidates(wanted) AS TABLE
  FROM meanings WHERE role = if(wanted IN (SELECT role FROM surveyed), wanted, 'any');

CREATE TEMP MACRO find_sensors() AS only_one(
  (SELECT list(path ORDER BY path) FROM candidates('sensors') WHERE sensor || longitude || latitude IS NOT NULL),
  'sensors', 'the columns sensor, longitude and latitude');

CREATE TEMP MACRO find_readings() AS only_one(
  (SELECT list(path ORDER BY path) FROM candidates('readings') WHERE is_long OR is_wide),
  'readings', 'the columns ts, sensor and mph, or a column for each sensor of ' || getvariable('sensors_file'));

CREATE TEMP MACRO sql_for_places() AS (
  SELECT any_value(format('INSERT INTO places SELECT "#", trim({}), {}, {}, {} FROM given_sensors',
    quoted(sensor), quoted(street), quoted(longitude), quoted(latitude)))
  FROM meanings WHERE path = getvariable('sensors_file'));

-- A time of day takes its day from the column beside it.
CREATE TEMP MACRO sql_for_time(day, ts) AS if(day IS NULL, quoted(ts),
  format('if(regexp_matches({1}, ''^ *[0-9][0-9]?:''), concat_ws('' '', {0}, {1}), {1})', quoted(day), quoted(ts)));

-- A row for each reading, as text. `time` is NULL if the file has no such column.
CREATE TEMP MACRO sql_for_cells() AS (
  SELECT any_value(format('SET VARIABLE has_times = {}; SET VARIABLE unit = {}; CREATE TEMP VIEW cells AS ',
    ts IS NOT NULL, if(is_long AND regexp_matches(plain(speed), 'k[mp]_?h'), 1.609344, 1)) || if(is_long,
    format('SELECT "#", {} AS time, trim({}) AS sensor, {} AS speed FROM given_readings', sql_for_time(day, ts), quoted(sensor), quoted(speed)),
    format('FROM (SELECT {} AS time, * EXCLUDE ({}) FROM (SELECT *, NULL AS "##" FROM given_readings)) UNPIVOT (speed FOR sensor IN (COLUMNS(* EXCLUDE ("#", time))))',
      sql_for_time(day, ts), concat_ws(', ', '"##"', if(ts IS NULL, NULL, quoted(ts)), if(day IS NULL, NULL, quoted(day))))))
  FROM meanings WHERE path = getvariable('readings_file'));
