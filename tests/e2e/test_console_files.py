"""The console's files, as the server sends them."""

import gzip
import re

import pytest


@pytest.fixture(scope="module")
def assets(module_server):
    names = re.findall(r'"(/assets/[^"]+)"', module_server.get("/").text)
    assert sorted(name.rsplit(".")[-1] for name in names) == ["css", "js", "svg"]
    return names


def test_the_page_may_load_only_its_own_files(module_server):
    reply = module_server.get("/")
    assert reply.headers["Content-Type"] == "text/html; charset=utf-8"
    assert reply.headers["Cache-Control"] == "no-cache"
    rules = [rule.split() for rule in reply.headers["Content-Security-Policy"].split(";")]
    assert ["default-src", "'none'"] in rules
    assert ["script-src", "'self'"] in rules
    assert {word for rule in rules for word in rule[1:]} == {"'none'", "'self'", "data:", "blob:"}


def test_files_are_compressed_only_for_those_who_ask(module_server, assets):
    for path in ["/", *assets]:
        packed = module_server.get(path, {"Accept-Encoding": "br, GZIP;q=0.5"})
        assert packed.headers["Content-Encoding"] == "gzip"
        for refusal in ("identity", "gzip;q=0", "gzip; q=0.0, br"):
            plain = module_server.get(path, {"Accept-Encoding": refusal})
            assert plain.headers["Content-Encoding"] is None
            assert plain.body == gzip.decompress(packed.body)


def test_a_file_that_the_browser_has_is_not_sent_again(module_server, assets):
    tags = {path: module_server.get(path).headers["ETag"] for path in ["/", *assets]}
    assert len(set(tags.values())) == len(tags)
    for path, tag in tags.items():
        reply = module_server.get(path, {"If-None-Match": f'"other", {tag}'})
        assert (reply.status, reply.body) == (304, b"")
        assert module_server.get(path, {"If-None-Match": '"other"'}).status == 200
    assert "immutable" in module_server.get(assets[0]).headers["Cache-Control"]


@pytest.mark.parametrize("path", ["/assets/none.js", "/assets/", "/assets/../index.html"])
def test_other_names_are_not_found(module_server, path):
    assert module_server.get(path).status == 404
