"""POST /v1/sql."""


def test_each_query_gives_a_result(module_server):
    reply = module_server.sql("CREATE TABLE t AS SELECT 1 AS a; FROM t; SELECT 'x', NULL")
    assert [result["rows"] for result in reply.json["results"]] == [[[1]], [["x", None]]]
