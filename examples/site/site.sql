-- A depot with three cameras and a cold store. Apply it as often as you like:
--
--   sightline deploy --db site.db examples/site/site.sql
--
-- Put in your own cameras' addresses first. After a change here, only what differs is touched.

-- With OR REPLACE and AS, the table's rows follow this file. Sources that read it are reloaded.
CREATE OR REPLACE TABLE site_cameras AS
SELECT camera, url, title, tags, longitude::DOUBLE AS longitude, latitude::DOUBLE AS latitude, priority
FROM (VALUES
  ('gate', 'rtsp://gate.local/main', 'Main gate',    ['outdoor'], 4.8952, 52.3702, 1),
  ('yard', 'rtsp://yard.local/main', 'Yard',         ['outdoor'], 4.8957, 52.3705, 0),
  ('dock', 'rtsp://dock.local/main', 'Loading dock', ['indoor'],  4.8961, 52.3703, 0)
) t(camera, url, title, tags, longitude, latitude, priority);

CREATE SOURCE depot FROM (FROM site_cameras) WITH (retention = '14 days');

CREATE ZONE entrance ON gate AS 'LINESTRING(640 200, 640 700)' WITH (picture = '1280x720');
CREATE ZONE bay ON dock AS 'POLYGON((200 300, 900 300, 900 700, 200 700, 200 300))'
  WITH (picture = '1280x720');

CREATE MATERIALIZED VIEW entries WITH (priority = 1, retention = '1 year') AS
  SELECT * FROM crossings(depot, 'entrance') WHERE direction = 'in';

CREATE MATERIALIZED VIEW hourly AS
  SELECT window_start, label, count(*) AS entries FROM tumble(entries, ts, INTERVAL 1 HOUR) GROUP BY ALL;

CREATE MATERIALIZED VIEW bay_visits WITH (retention = '1 year') AS
  SELECT * FROM visits(depot, 'bay');

CREATE SINK hourly_report FROM hourly INTO 'hourly.csv';

CREATE TABLE night_entries (ts TIMESTAMP, camera VARCHAR, label VARCHAR);
CREATE RULE at_night ON entries WHEN hour(NEW.ts) NOT BETWEEN 6 AND 21
  DO INSERT INTO night_entries VALUES (NEW.ts, NEW.camera, NEW.label);

-- The cold store's sensors send their rows to POST /v1/streams/cold_store/rows.
CREATE SOURCE cold_store (ts TIMESTAMP, room VARCHAR, celsius DOUBLE)
  WITH (lateness = '1 minute', retention = '90 days');

-- With a key, INSERT OR REPLACE can be run again, and rows that others have added stay.
CREATE TABLE limits (room VARCHAR PRIMARY KEY, warmest DOUBLE);
INSERT OR REPLACE INTO limits VALUES ('freezer', -18), ('chiller', 5);

CREATE MATERIALIZED VIEW too_warm AS
  SELECT ts, room, celsius FROM cold_store JOIN limits USING (room) WHERE celsius > warmest;

CREATE RULE warn_of_warmth ON too_warm COOLDOWN INTERVAL 30 MINUTES PER (room)
  DO NOTIFY 'warnings.jsonl';
