-- A sensor that has been far slower than it usually is at that time, for 10 minutes. The daily rush
-- is usual, and so is no slowdown.
CREATE MATERIALIZED VIEW slowdowns AS
  SELECT ts, sensor, street, mph, round(expected('usual', sensor, ts), 1) AS usual
  FROM sustained(speeds, ts, mph < 25 AND anomaly_score('usual', sensor, ts, mph) < -4,
    INTERVAL 10 MINUTES, partition_by := sensor, gap := INTERVAL 15 MINUTES);

-- One jam passes many sensors, but is one alert for its street.
CREATE RULE unusual_jam ON slowdowns COOLDOWN INTERVAL 1 HOUR PER (coalesce(street, sensor))
  DO NOTIFY 'console' WITH (retention = '1 day');
