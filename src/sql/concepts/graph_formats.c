#include "sql/concepts/graph_formats.h"

#include "sql/concepts/ontology.h"
#include "sql/draft.h"

#define NODE_NAMESPACE "urn:sightline:scene:"

/* The predicates of sql/scene_graph.sql whose objects are not text. */
#define NUMBERS "'x', 'y', 'w', 'h', 'distance', 'distance_sizes', 'distance_m', 'overlap', 'iou'"
#define LINKS                                                                                      \
    "'from', 'to', 'disjoint', 'touches', 'overlaps', 'crosses', 'equals', 'contains', 'covers', " \
    "'inside', 'covered_by', 'front_of', 'back_of', 'left_of', 'right_of', 'north_of', "           \
    "'northeast_of', 'east_of', 'southeast_of', 'south_of', 'southwest_of', 'west_of', "           \
    "'northwest_of'"

/* SQL for each part of the text, over the columns of `t`. A string of JSON is one of Turtle too. */
struct notation {
    const char *class, *link, *number; /* objects */
    const char *property;              /* with its `objects` */
    const char *subject;               /* with its `properties` */
};

/* Each frame has nodes of its own. No camera's name is encoded as *. */
static const char *write_graph(struct draft *draft, struct range relation,
                               const struct notation *notation)
{
    const char *triples = draft_format(
        draft,
        "SELECT t.*, concat('" NODE_NAMESPACE "', coalesce(url_encode(t.camera), '*'), '/', "
        "t.stamp, '/') AS frame, '" CONCEPT_NAMESPACE "' || url_encode(replace(t.object, ' ', '_'))"
        " AS concept FROM (SELECT t.camera::VARCHAR AS camera, t.ts,"
        " strftime(t.ts::TIMESTAMP, '%%Y-%%m-%%dT%%H:%%M:%%S.%%fZ') AS stamp,"
        " t.subject::VARCHAR AS subject, t.predicate::VARCHAR AS predicate,"
        " t.object::VARCHAR AS object FROM (FROM %s) t) t WHERE CASE"
        " WHEN t.ts IS NULL OR t.subject IS NULL OR t.predicate IS NULL OR t.object IS NULL"
        " THEN error('a triple of RDF cannot have a NULL time, subject, predicate or object')"
        " ELSE true END",
        draft_relation(draft, relation));
    const char *properties = draft_format(
        draft,
        "SELECT t.camera, t.ts, t.stamp, t.frame, t.subject, t.predicate,"
        " array_to_string(list_sort(list(DISTINCT CASE WHEN t.predicate = 'is_a' THEN %s"
        " WHEN t.predicate IN (" LINKS ") THEN %s"
        " WHEN t.predicate IN (" NUMBERS ") AND regexp_full_match(t.object,"
        " '-?[0-9]+([.][0-9]+)?(e[-+]?[0-9]+)?') THEN %s"
        " ELSE to_json(t.object)::VARCHAR END)), ', ') AS objects FROM (%s) t"
        " GROUP BY 1, 2, 3, 4, 5, 6",
        notation->class, notation->link, notation->number, triples);
    return draft_format(
        draft,
        "SELECT %s FROM (SELECT t.camera, t.ts, t.stamp, t.frame, t.subject,"
        " CASE WHEN regexp_full_match(t.subject, '0|[1-9][0-9]*') THEN t.subject END AS id,"
        " array_to_string(list_sort(list(%s)), '') AS properties FROM (%s) t"
        " GROUP BY 1, 2, 3, 4, 5) t ORDER BY t.camera, t.ts, t.subject",
        notation->subject, notation->property, properties);
}

static const char *write_turtle(struct draft *draft, const struct range *arguments)
{
    static const struct notation turtle = {
        .class = "'<' || t.concept || '>'",
        .link = "'<' || t.frame || url_encode(t.object) || '>'",
        .number = "'\"' || t.object || '\"^^xsd:double'",
        .property = "concat(e' ;\\n    ', CASE WHEN t.predicate = 'is_a' THEN 'a'"
                    " WHEN regexp_full_match(t.predicate, '\\w+') THEN 'sl:' || t.predicate"
                    " ELSE '<" SIGHTLINE_NAMESPACE "' || url_encode(t.predicate) || '>' END,"
                    " ' ', t.objects)",
        .subject = "concat('<', t.frame, url_encode(t.subject), e'>\\n    sl:ts \"', t.stamp,"
                   " '\"^^xsd:dateTime', e' ;\\n    sl:camera ' || to_json(t.camera)::VARCHAR,"
                   " e' ;\\n    sl:track_id ' || t.id, t.properties, ' .')",
    };
    return write_graph(draft, arguments[0], &turtle);
}

/* A user's predicate may be `ts` too, so the frame's own keys are spelled another way. */
static const char *write_jsonld(struct draft *draft, const struct range *arguments)
{
    static const struct notation jsonld = {
        .class = "'\"' || t.concept || '\"'",
        .link = "'{\"@id\": \"' || t.frame || url_encode(t.object) || '\"}'",
        .number = "'{\"@value\": \"' || t.object || '\", \"@type\": \"xsd:double\"}'",
        .property = "concat(', \"', CASE WHEN t.predicate = 'is_a' THEN '@type'"
                    " ELSE 'sl:' || url_encode(t.predicate) END, '\": [', t.objects, ']')",
        .subject = "concat('{\"@id\": \"', t.frame, url_encode(t.subject), '\", \"ts\": \"',"
                   " t.stamp, '\"', ', \"camera\": ' || to_json(t.camera)::VARCHAR,"
                   " ', \"track_id\": \"' || t.id || '\"', t.properties, '}')",
    };
    return write_graph(draft, arguments[0], &jsonld);
}

#define NEEDS " needs the columns of scene_graph: camera, ts, subject, predicate and object"

static const struct expansion turtle_query = {
    .name = "turtle", .usage = "FORMAT turtle" NEEDS, .write = write_turtle};
static const struct expansion jsonld_query = {
    .name = "jsonld", .usage = "FORMAT jsonld" NEEDS, .write = write_jsonld};

const struct copy_format turtle_format = {
    .query = &turtle_query,
    .options = COPY_AS_IT_IS "PREFIX e'@prefix sl: <" SIGHTLINE_NAMESPACE "> .\\n@prefix xsd: "
                             "<" XSD_NAMESPACE "> .\\n\\n', SUFFIX e'\\n'",
    .extension = ".ttl",
};

const struct copy_format jsonld_format = {
    .query = &jsonld_query,
    .options =
        COPY_AS_IT_IS "PREFIX e'{\"@context\": {\"sl\": \"" SIGHTLINE_NAMESPACE "\", \"xsd\": "
                      "\"" XSD_NAMESPACE "\", \"camera\": \"sl:camera\", "
                      "\"ts\": {\"@id\": \"sl:ts\", \"@type\": \"xsd:dateTime\"}, "
                      "\"track_id\": {\"@id\": \"sl:track_id\", \"@type\": \"xsd:integer\"}},\\n"
                      "\"@graph\": [\\n', SUFFIX e'\\n]}\\n', NEW_LINE e',\\n'",
    .extension = ".jsonld",
};
