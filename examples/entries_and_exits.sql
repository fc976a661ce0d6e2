-- The seven questions of Set 1 in Sharma Chakravarthy's 2017 report on CQL-VA, about a building with
-- one camera at its entry and one at its exit.
--
-- It needs the tables or sources `entry` and `exit`, each with a row (object, ts) for every
-- sighting; ts is in minutes. As written, each question is answered when it is read. On sources,
-- put MATERIALIZED before each VIEW, and the answers are kept up to date as rows come.

CREATE VIEW arrivals AS SELECT object, min(ts) AS came FROM entry GROUP BY object;
CREATE VIEW departures AS SELECT object, max(ts) AS went FROM exit GROUP BY object;
CREATE VIEW stays AS
  SELECT object, came, went, went - came AS stay FROM arrivals JOIN departures USING (object);

-- 1. How many entered each hour on the hour, in the hour up to each minute, or in a given period?
CREATE VIEW hourly AS
  SELECT window_start, count(DISTINCT object) AS objects FROM tumble(entry, ts, 60) GROUP BY ALL;
CREATE VIEW trailing_hour AS
  SELECT window_end - 1 AS minute, min(ts) AS first, max(ts) AS last,
         count(*) AS sightings, count(DISTINCT object) AS objects
  FROM hop(entry, ts, 1, 61) GROUP BY window_end;
CREATE VIEW periods AS
  SELECT count(DISTINCT object) FILTER (ts BETWEEN 10 AND 50) AS early,
         count(DISTINCT object) FILTER (ts BETWEEN 51 AND 100) AS late,
         count(DISTINCT object) AS ever
  FROM entry;

-- 2. Which hour was the slowest, and which the busiest?
CREATE VIEW slowest_hour AS FROM hourly ORDER BY objects, window_start LIMIT 1;
CREATE VIEW busiest_hour AS
  SELECT first, last, sightings FROM trailing_hour ORDER BY sightings DESC, minute LIMIT 1;

-- 3. Who stayed for 45 minutes or less?
CREATE VIEW short_stays AS SELECT object, came, went FROM stays WHERE stay <= 45;

-- 4. How long did they stay on average, and how long did the others?
CREATE VIEW mean_stays AS
  SELECT avg(stay) FILTER (stay <= 45) AS short, avg(stay) FILTER (stay >= 45) AS long FROM stays;

-- 5. When were objects 2 and 4 at the same door within 30 minutes of each other?
CREATE VIEW together AS
  SELECT 'entry' AS door, x.ts AS one, y.ts AS other
  FROM entry x JOIN entry y ON y.ts BETWEEN x.ts - 30 AND x.ts + 30
  WHERE x.object = 2 AND y.object = 4
  UNION ALL
  SELECT 'exit', x.ts, y.ts
  FROM exit x JOIN exit y ON y.ts BETWEEN x.ts - 30 AND x.ts + 30
  WHERE x.object = 2 AND y.object = 4;

-- 6. When did object 12 enter? Sightings less than 10 minutes apart are one visit to the door.
CREATE VIEW entries_of_12 AS
  SELECT window_start AS came FROM session((FROM entry WHERE object = 12), ts, 10) GROUP BY ALL;

-- 7. Did objects 2 and 4 both enter and leave within so many minutes of each other?
CREATE VIEW companions AS
  SELECT minutes, x.came AS one_came, y.came AS other_came,
         x.went AS one_went, y.went AS other_went,
         abs(x.came - y.came) <= minutes AND abs(x.went - y.went) <= minutes AS answer
  FROM stays x, stays y, (VALUES (4), (5), (30)) limits(minutes)
  WHERE x.object = 2 AND y.object = 4;
