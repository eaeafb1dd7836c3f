"""Line numbers of decoding errors, and the permissions of replaced files."""

import io
import os
import stat

import pytest

from graph_ner.errors import GraphNerError
from graph_ner.utils.files import read_lines, stream_lines, write_atomically, write_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("line_count", [1, 5000])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "invalid_bytes"),
    [("utf-8", b"\xed\xa0"), ("cp1252", b"\x81"), ("utf-16", b"\xdc\xdc"), ("shift_jis", b"\x81")],
)
def test_decoding_error_reports_the_line_number(
    tmp_path, encoding, invalid_bytes, newline, line_count
):
    content = (f"Ada B-PER{newline}" * line_count + "x").encode(encoding) + invalid_bytes
    path = tmp_path / "a.conll"
    path.write_bytes(content)
    expected = f":{line_count + 1}: not {encoding} text .*--encoding"
    with pytest.raises(GraphNerError, match="a.conll" + expected):
        list(read_lines(path, encoding))
    with pytest.raises(GraphNerError, match="pipe" + expected):
        list(stream_lines(io.TextIOWrapper(io.BytesIO(content), encoding=encoding), "pipe"))


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o775])
def test_replacement_preserves_the_mode_and_is_private_until_complete(tmp_path, mode):
    path = tmp_path / "out.jsonl"
    path.write_text("old")
    path.chmod(mode)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("new")
        assert get_mode(temporary_path) == 0o600
    assert (path.read_text(), get_mode(path)) == ("new", mode)


@posix_only
def test_new_file_has_the_default_mode(tmp_path):
    (tmp_path / "reference").touch()
    write_text(tmp_path / "new", "text")
    assert get_mode(tmp_path / "new") == get_mode(tmp_path / "reference")


@posix_only
def test_group_is_preserved_or_its_permissions_are_removed(tmp_path, monkeypatch):
    path = tmp_path / "out.jsonl"
    path.touch()
    path.chmod(0o640)
    groups = {*os.getgroups(), *([4321] if os.geteuid() == 0 else [])} - {path.stat().st_gid}
    if not groups:
        pytest.skip("the user has only one group")
    os.chown(path, -1, min(groups))
    write_text(path, "new")
    assert (path.stat().st_gid, get_mode(path)) == (min(groups), 0o640)

    def deny_chown(*arguments):
        raise PermissionError

    monkeypatch.setattr(os, "chown", deny_chown)
    write_text(path, "newer")
    assert get_mode(path) == 0o600
