"""`cmake --install` and the CPack archive, each moved away from where it was made."""

import contextlib
import http.server
import os
import re
import shlex
import shutil
import ssl
import subprocess
import threading
from pathlib import Path

import pytest

from brokers import Mosquitto
from clips import make_clip
from color_detector import write_color_detector

ROOT = Path(__file__).resolve().parents[2]
LIBS = ROOT / ".deps/libs"
BUILD = Path(os.environ.get("SIGHTLINE", ROOT / "build/sightline")).parent
GLIBC = re.compile(r"lib(c|m|dl|pthread|rt|resolv|util|mvec)\.so\.\d+|ld-linux.*")


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module", params=["install", "archive"])
def prefix(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "install":
        run(LIBS / "bin/cmake", "--install", BUILD, "--strip", "--prefix", folder / "sightline-x")
    else:
        run(LIBS / "bin/cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder / "made")
        run("tar", "-xf", next(folder.glob("made/*.tar.gz")), "-C", folder)
    (made,) = folder.glob("sightline-*")
    yield made.rename(folder / "moved here")
    shutil.rmtree(folder)


@pytest.fixture
def libdir(prefix):
    return next(prefix.glob("lib*/**/libsightline.so")).parent


@pytest.fixture
def bare(tmp_path):
    """Options that run a program outside the checkout, with next to no environment."""
    return {"cwd": tmp_path, "env": {"PATH": os.defpath, "HOME": str(tmp_path)}}


@pytest.fixture
def scene(bare):
    """`bare`, with clip.mp4 and a detector that finds one red thing in it."""
    make_clip(bare["cwd"] / "clip.mp4")
    bare["env"]["SIGHTLINE_MODEL"] = str(write_color_detector(bare["cwd"] / "colors.onnx"))
    return bare


def test_it_answers_and_renders(prefix, scene):
    program = prefix / "bin/sightline"
    query = "SELECT label, count(DISTINCT track_id) FROM 'clip.mp4' GROUP BY label"
    answer = run(program, "--format", "csv", "--no-header", "-c", query, **scene)
    assert (answer.stdout, answer.stderr) == ("red,1\n", "")
    assert run(program, "render", "clip.mp4", "-o", "out.mp4", **scene).stderr == ""
    query = "SELECT count(*) FROM frames('out.mp4')"
    assert run(program, "--format", "csv", "--no-header", "-c", query, **scene).stdout == "30\n"


def test_it_publishes_a_calendar_window_to_a_broker(prefix, bare):
    """The day that the clocks go forward has 23 hours, which takes ICU's data."""
    with Mosquitto(bare["cwd"]) as broker:
        broker.start()
        broker.begin_keeping("days")
        script = f"""
            CREATE SOURCE s (ts TIMESTAMP);
            CREATE MATERIALIZED VIEW v AS SELECT (window_end - window_start)::VARCHAR, count(*)
            FROM tumble(s, ts, INTERVAL 1 DAY, time_zone := 'Europe/Berlin')
            GROUP BY window_start, window_end;
            CREATE SINK k FROM v INTO 'mqtt://{broker.address}/days' WITH (format = 'csv');
            INSERT INTO s VALUES ('2026-03-29 12:00:00'), ('2026-03-31 12:00:00');
            WAIT"""
        run(prefix / "bin/sightline", "-c", script, **bare)
        assert broker.receive("days", 1) == ["23:00:00,1,1"]


def test_it_finds_its_own_coordinate_systems(prefix, bare):
    bare["env"]["PROJ_DATA"] = str(bare["cwd"])
    (bare["cwd"] / "proj.db").write_text("of another version")
    query = "SELECT round(ST_X(ST_Transform(ST_Point(1, 2), 4326, 3857)))"
    answer = run(prefix / "bin/sightline", "--format", "csv", "--no-header", "-c", query, **bare)
    assert (answer.stdout, answer.stderr) == ("111319.0\n", "")


def test_the_example_builds_with_pkg_config(libdir, scene):
    # pkg-config 0.29 cannot pass on a space, so it is given a name without one.
    (scene["cwd"] / "prefix").symlink_to(libdir.parent)
    scene["env"]["PKG_CONFIG_PATH"] = str(scene["cwd"] / "prefix" / libdir.name / "pkgconfig")
    flags = run(LIBS / "bin/pkg-config", "--cflags", "--libs", "sightline", **scene).stdout
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    source = ROOT / "examples/count_objects.c"
    run("cc", *strict, source, *shlex.split(flags), "-o", "count_objects", **scene)
    assert run("./count_objects", "clip.mp4", **scene).stdout == "red 1\n"


def test_the_shell_finds_the_hosts_terminal_descriptions(prefix, bare):
    ours, theirs = os.openpty()
    bare["env"]["TERM"] = "xterm"
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([prefix / "bin/sightline"], **terminal, **bare) as shell:
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):  # if it ends early
            while b"sightline> " not in screen:
                screen += os.read(ours, 4096)
        shell.kill()
    os.close(ours)
    assert b"sightline> " in screen
    assert b"dumb terminal" not in screen


def test_tls_uses_the_hosts_certificates_or_those_named(prefix, scene):
    """A server that signs for itself is refused, until its certificate is named."""
    key, certificate = scene["cwd"] / "key.pem", scene["cwd"] / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    run(LIBS / "bin/openssl", *request.split(), "-keyout", key, "-out", certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def failure():
        command = [prefix / "bin/sightline", "-c", "FROM 'clip.mp4'"]
        return subprocess.run(command, capture_output=True, text=True, **scene).stderr

    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        del scene["env"]["SIGHTLINE_MODEL"]
        scene["env"]["HF_ENDPOINT"] = f"https://127.0.0.1:{server.server_port}"
        untrusted = failure()
        scene["env"]["SSL_CERT_FILE"] = str(certificate)
        trusted = failure()
        server.shutdown()
    assert "peer certificate" in untrusted  # not that no list of certificates was found
    assert "HTTP status 501" in trusted  # the handler has no GET


def test_everything_but_glibc_comes_from_the_package(prefix, bare):
    listing = run("ldd", prefix / "bin/sightline", **bare).stdout
    assert "not found" not in listing
    loaded = [Path(path) for path in re.findall(r" => (.*) \(0x", listing)]
    assert any(path.name.startswith("libduckdb") for path in loaded)
    outside = [path for path in loaded if not path.resolve().is_relative_to(prefix)]
    assert [path for path in outside if not GLIBC.fullmatch(path.name)] == []


def test_no_file_points_back_at_the_dependencies(prefix):
    files = [path for path in prefix.rglob("*") if path.is_file()]
    assert [path for path in files if os.fsencode(LIBS) in path.read_bytes()] == []
    assert all(path.resolve().is_relative_to(prefix) for path in files)


def test_only_the_public_api_is_exported(prefix, libdir):
    symbols = run("nm", "--dynamic", "--defined-only", libdir / "libsightline.so").stdout
    header = run("cc", "-E", prefix / "include/sightline.h").stdout
    declared = set(re.findall(r"\b(sightline_\w+)\((?!\*)", header))
    assert {line.split()[-1] for line in symbols.splitlines()} == declared


def test_the_man_page_and_the_licence_are_there(prefix):
    assert ".TH SIGHTLINE 1" in (prefix / "share/man/man1/sightline.1").read_text()
    assert "Apache License" in (prefix / "share/doc/sightline/LICENSE").read_text()


def test_the_licences_of_the_consoles_libraries_are_there(prefix):
    text = (prefix / "share/doc/sightline/console-licences.txt").read_text()
    names = {line.split()[1] for line in text.splitlines() if line.startswith("== ")}
    assert {"preact", "@codemirror/view", "leaflet", "uplot", "@fontsource-variable/inter"} <= names
    assert "SIL OPEN FONT LICENSE" in text


def test_each_bundled_library_is_listed_with_its_licence(prefix, libdir):
    docs = prefix / "share/doc/sightline"
    lines = (docs / "THIRD-PARTY.md").read_text().splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")][1:]
    listed = sorted(name for row in rows for name in row[4].split(", "))
    assert listed == sorted(["DejaVuSans.ttf", *os.listdir(libdir / "sightline")])
    for row in rows:
        texts = (docs / "licences" / row[0]).rglob("*")
        assert row[0] == "libsqlite" or any(path.is_file() for path in texts), row[0]
    assert {"icu", "librdkafka", "mosquitto"} <= {row[0] for row in rows}
    assert "Version 3, 29 June 2007" in (docs / "licences/GPL-3.0.txt").read_text()
    assert {row[0]: row[3] for row in rows}["ffmpeg"] == "LGPL-3.0-or-later"


def test_ffmpeg_is_built_without_gpl_parts(libdir):
    avcodec = next(libdir.glob("sightline/libavcodec.so*")).read_bytes()
    assert b"--disable-gpl" in avcodec
    assert b"--enable-nonfree" not in avcodec
    assert not list(libdir.glob("sightline/libx26*"))
