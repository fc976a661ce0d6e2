-- A sender's punctuation closes each minute. Without it, readings may be up to 10 minutes late.
CREATE SOURCE readings (ts TIMESTAMP, sensor TEXT, mph DOUBLE)
  FROM 'tcp://127.0.0.1:9000' WITH (lateness = '10 minutes', ack = true);
