INSERT INTO areas (area, shape) VALUES ('centre', getvariable('centre'));

-- XML has a list as one text, so Q7 leaves as a row for each step of each prediction.
CREATE MATERIALIZED VIEW predicted_steps WITH (retention = 0) AS
  SELECT area, ts, like_day, step.ts AS predicted_ts, step.value AS predicted
  FROM (SELECT area, ts, like_day, unnest(rest) AS step FROM predicted_speed);

CREATE SINK refined_xml FROM refined_speed INTO 'refined.xml';
CREATE SINK predicted_xml FROM predicted_steps INTO 'predicted.xml';
