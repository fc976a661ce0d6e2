"""openapi.json, held to the table of routes and, by schemathesis, to the server's replies.

For a longer run, set SIGHTLINE_FUZZ_EXAMPLES, which also picks a new seed.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from program import HANG_SECONDS
from serving import serving

ROOT = Path(__file__).resolve().parents[2]
DESCRIPTION = json.loads((ROOT / "src/server/openapi.json").read_text())
SITE = """CREATE SOURCE readings (ts TIMESTAMP, place TEXT, level DOUBLE);
          CREATE TOKEN fuzzer ROLE writer"""
# Good shapes are still refused for their SQL or their rows. Wrong tokens are answered slowly, so
# test_server_access.py checks the roles instead.
CONFIGURATION = """
[checks]
positive_data_acceptance.enabled = false
ignored_auth.enabled = false
negative_data_rejection.expected-statuses = ["4xx"]

[[operations]]
include-operation-id = "ingestRows"
parameters = { name = "readings" }
checks.negative_data_rejection.enabled = false  # bad rows are counted in a reply of 200

[[operations]]
include-operation-id = "subscribe"
parameters = { name = "absent" }  # or the reply would never end
"""


def test_it_describes_each_route_and_its_role():
    table = (ROOT / "src/server/routes.c").read_text()
    routes = re.findall(r'\{"(\w+)", "([^"]+)", ACCESS_(\w+)', table)
    console = {("GET", "/", "ANYONE"), ("GET", "/assets/{name...}", "ANYONE")}
    described = {
        (method.upper(), path, operation["x-role"].upper())
        for path, operations in DESCRIPTION["paths"].items()
        for method, operation in operations.items()
    }
    assert set(routes) == described | console


def test_the_manual_names_each_route():
    manual = (ROOT / "docs/http-api.md").read_text()
    assert [path for path in DESCRIPTION["paths"] if f"{path}`" not in manual] == []


@pytest.mark.unsanitized
def test_schemathesis_finds_no_fault(sightline, tmp_path):
    """With a writer's token, so that no generated SQL can reach a file or a host."""
    ((token,),) = sightline.rows(SITE, "--db", "site.db")
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    examples = os.environ.get("SIGHTLINE_FUZZ_EXAMPLES")
    effort = f"-n {examples}" if examples else "-n 5 --seed 1 --phases examples,fuzzing"
    with serving(sightline, "--db", "site.db") as server:
        assert server.get("/openapi.json").json == DESCRIPTION
        assert server.using(token).sql("FROM read_text('schemathesis.toml')").status == 403
        command = [Path(sys.executable).with_name("schemathesis"), "run", *effort.split()]
        command += [f"{server.url}/openapi.json", "-H", f"Authorization: Bearer {token}"]
        command += [
            "--no-shrink",
            "--suppress-health-check",
            "all",
            "--request-timeout",
            str(HANG_SECONDS),
        ]
        env = os.environ | {"no_proxy": "*", "NO_COLOR": "1"}
        result = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=4 * HANG_SECONDS
        )
        assert result.returncode == 0, result.stdout + result.stderr
        assert " error: " not in server.log
