-- The METR-LA files, in the working folder. They name no streets.
CREATE TABLE sensors AS
  SELECT sensor_id::TEXT AS sensor, NULL::TEXT AS street, ST_Point(longitude, latitude) AS position
  FROM 'graph_sensor_locations.csv';

-- What feed.py is to send. The file has a column for each sensor, and a line for each five minutes
-- of local time.
CREATE TEMP VIEW recording AS
  UNPIVOT (
    SELECT timezone('UTC', timezone('America/Los_Angeles', TIMESTAMP '2012-03-01' + to_minutes(5 * (row_number() OVER () - 1)))) AS ts, *
    FROM read_csv('los_speed.csv.gz', header = true, delim = ',', quote = '', comment = '', auto_type_candidates = ['DOUBLE']))
  ON COLUMNS(* EXCLUDE ts) INTO NAME sensor VALUE mph ORDER BY ts, sensor;

SET VARIABLE centre = ST_MakeEnvelope(-118.30, 34.05, -118.20, 34.12);
