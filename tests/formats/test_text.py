import gzip

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from samevoice.support import text as module
from samevoice.support.errors import InputError
from samevoice.support.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@given(name=st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r")))
@example(name="سلام")
@example(name="clip①")
@example(name="Ã©")
def test_unicode_is_never_second_guessed(tmp_path_factory, encoding, name):
    (path := tmp_path_factory.getbasetemp() / "list.csv").write_bytes(f"filepath\r\n{name}.wav".encode(encoding))
    assert read_text(path) == f"filepath\n{name}.wav"


def test_only_the_bytes_that_are_not_utf8_are_windows_1252(tmp_path):
    (tmp_path / "list.csv").write_bytes("سلام.wav\n".encode() + "Grüße, 5€ œuvre.wav\n".encode("cp1252"))
    assert read_text(tmp_path / "list.csv") == "سلام.wav\nGrüße, 5€ œuvre.wav\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("list.csv", b"RIFF\x24\0\0\0WAVE", "not a text file"),
        ("list.gz", b"plain", "damaged"),
        ("list.gz", gzip.compress(b"text")[:-5], "cut off"),
        ("list.gz", gzip.compress(b"a" * 2000), "larger than"),
    ],
    ids=["binary", "not gzip", "cut off", "too large once unpacked"],
)
def test_what_is_not_text_is_refused(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(module, "MAX_TEXT_BYTES", 1000)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / name)
