"""The parts of tools/ that decide something, without the network."""

import pytest

import bundle
import conda_env
import deps
import export_detr
from common import ROOT, SetupError, check_sha256

pytestmark = pytest.mark.unsanitized


def test_an_environment_is_made_again_only_if_unfinished_changed_or_moved(tmp_path):
    made = []

    def create(folder):
        folder.mkdir()  # fails on what an earlier run left
        made.append(folder)

    def interrupted(folder):
        folder.mkdir()
        raise KeyboardInterrupt

    folder = tmp_path / "env"
    with pytest.raises(KeyboardInterrupt):
        deps.ensure(folder, "a=1", interrupted)
    deps.ensure(folder, "a=1", create)
    deps.ensure(folder, "a=1", create)
    assert len(made) == 1
    deps.ensure(folder, "a=2", create)
    assert len(made) == 2
    deps.ensure(folder.rename(tmp_path / "moved"), "a=2", create)
    assert len(made) == 3


@pytest.mark.parametrize("name", ["environment.yml", "tests/environment.yml", "tools/java.yml"])
def test_every_conda_package_is_pinned(name):
    specs = conda_env.read_specs(ROOT / name)
    assert specs
    assert [spec for spec in specs if "=" not in spec] == []


def test_a_wrong_checksum_is_refused(tmp_path):
    of_abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    (tmp_path / "file").write_text("abc")
    check_sha256(tmp_path / "file", of_abc)
    (tmp_path / "file").write_text("abd")
    with pytest.raises(SetupError, match="file has SHA-256"):
        check_sha256(tmp_path / "file", of_abc)


@pytest.mark.parametrize(
    ("licence", "allowed"),
    [
        ("MIT AND BSL-1.0", True),
        ("LGPL-2.1-or-later", True),
        ("GPL-2.0-only OR FTL", True),
        ("GPL-3.0-only WITH GCC-exception-3.1", True),
        ("GPL-2.0-or-later", False),
        ("AGPL-3.0-only", False),
        ("MIT AND GPL-3.0-only", False),
        ("(MIT OR Zlib) AND GPL-2.0-only", False),
        ("GPL-2.0-only AND (MIT OR Zlib)", False),
        ("", False),
    ],
)
def test_what_is_only_under_the_gpl_is_not_bundled(licence, allowed):
    assert bundle.may_be_bundled(licence) == allowed


def test_the_gpl_ffmpeg_is_not_bundled():
    tools = ROOT / ".deps/tools"
    if not tools.exists():
        pytest.skip("needs the FFmpeg that `make test` installs")
    ffmpeg = bundle.Package("ffmpeg", "", "", "LGPL", {}, list(tools.glob("lib/libavcodec.so")))
    with pytest.raises(SetupError, match="this one is: GPL"):
        bundle.ffmpeg_licence(ffmpeg)


def test_built_in_paths_move_to_the_host_and_nothing_shifts():
    before = b"x\0dirs=/my/env/etc/fonts:/my/env/share/fonts\0\0next\0"
    after = b"x\0dirs=/etc/fonts:/usr/share/fonts".ljust(len(before) - 5, b"\0") + b"next\0"
    assert bundle.relocate(before, b"/my/env") == after
    with pytest.raises(SetupError, match="no room"):
        bundle.relocate(b"/my/env/share/terminfo\0next\0", b"/my/env")


def test_a_mirrors_credentials_stay_out_of_the_address(monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", "http://a.b:p%40ss@127.0.0.1:8000/hub/")
    request = export_detr.hub_request("f")
    assert request.full_url == "http://127.0.0.1:8000/hub/facebook/detr-resnet-50/resolve/main/f"
    assert request.unredirected_hdrs == {"Authorization": "Basic YS5iOnBAc3M="}
    monkeypatch.setenv("HF_ENDPOINT", "http://a.b:pa/ss@127.0.0.1:8000")
    with pytest.raises(SetupError, match=r"^HF_ENDPOINT is not a valid http:// or https:// URL$"):
        export_detr.hub_request("f")
