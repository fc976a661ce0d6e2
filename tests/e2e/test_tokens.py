"""CREATE TOKEN, DROP TOKEN and SHOW TOKENS."""

import hashlib
import re

import pytest


def test_a_secret_is_given_once_and_only_its_hash_is_kept(sightline, tmp_path):
    made = sightline.rows(
        "CREATE TOKEN wall ROLE reader; CREATE TOKEN IF NOT EXISTS wall ROLE admin;"
        "CREATE TOKEN \"O'Neil\" ROLE Admin WITH (expires = '2999-01-01');"
        "CREATE TOKEN gone ROLE writer WITH (expires = INTERVAL 90 DAYS); DROP TOKEN gone",
        "--db",
        "site.db",
    )
    secrets = [secret for (secret,) in made]
    assert len(set(secrets)) == 3
    assert all(re.fullmatch("slt_[0-9a-f]{64}", secret) for secret in secrets)
    shown = sightline.rows("SHOW TOKENS", "--db", "site.db")
    assert [(name, role, *rest) for name, role, _, *rest in shown] == [
        ("O'Neil", "admin", "2999-01-01 00:00:00", False),
        ("wall", "reader", None, False),
    ]
    stored = sightline.sql("SELECT body FROM sightline.site", "--db", "site.db").stdout
    assert hashlib.blake2b(secrets[0].encode(), digest_size=32).hexdigest() in stored
    on_disk = b"".join(path.read_bytes() for path in tmp_path.glob("site.db*"))
    assert not any(secret[4:].encode() in on_disk for secret in secrets)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("CREATE TOKEN t", "expected ROLE"),
        ("CREATE TOKEN t ROLE root", "expected reader, writer or admin"),
        ("CREATE TOKEN t ROLE reader now", "expected the end"),
        ("CREATE TOKEN t ROLE reader WITH (expires = 30)", "a time or a length"),
        ("CREATE TOKEN t ROLE reader WITH (expires = '2001-01-01')", "must be after now"),
        ("CREATE TOKEN t ROLE reader WITH (expiry = '1 day')", "expiry"),
        ("BEGIN; CREATE TOKEN t ROLE reader", "inside a transaction"),
        ("DROP TOKEN t", "there is no token t"),
    ],
)
def test_a_bad_statement_gives_no_secret(sightline, statement, message):
    result = sightline.sql(statement)
    assert (result.status, result.stdout) == (1, "")
    assert message in result.message
