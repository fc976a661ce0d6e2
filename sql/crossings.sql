-- Each time that an object crosses a line, at the first row past it. `direction` is 'in' onto the left
-- hand of one who walks along the line, and 'out' onto the right; for a polygon, 'in' is entering.
--
--   zone      a name or a list of them; by default, all lines
--   margin    how far past the line it must get, in object sizes
--   flicker   and for how many seconds it must stay there, unless its track ends
--   gap       a track that has no row for more seconds than this starts afresh
--   eager     one that comes from clear of the line counts at its first step over, without waiting
CREATE MACRO crossings(rel, zone := NULL, margin := 0.2, flicker := 0.3, gap := 15,
                       eager := false) AS TABLE
  FROM sightline_crossings(
    (SELECT *, sightline_crossing_readings(camera::VARCHAR, sightline_box, margin::DOUBLE,
                                           to_json(zone)::VARCHAR) AS sightline_readings
     FROM sightline_zone_objects(rel, zone)),
    flicker := flicker, gap := gap, eager := eager);
