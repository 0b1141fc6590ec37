"""Any upload gives plain files within the limits, or a refusal in words."""

import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grading.errors import PacketError, Refused
from grading.intake import limits, unpack
from grading.intake.packets import unpack_packet
from grading.packet import load
from tests.grading.seeded import seeded
from tests.grading.uploads import contents, tarred, zipped

PACKETS = [load("split-bill"), load("flag-review")]

parts = st.sampled_from(
    [
        *("..", ".", "", "a", "A", "src", "C:", ".git", "HEAD", "node_modules", "pyvenv.cfg", "bin", "a.zip"),
        *("main.py", "README.md", "packet.toml", "first-last", "first-last.py", "x" * 255, "é" * 127),
    ]
) | st.text(max_size=5)
names = st.builds(str.join, st.sampled_from("/\\"), st.lists(parts, min_size=1, max_size=5)).filter(
    lambda name: name.split("\0")[0]
)
bodies = st.binary(max_size=40) | st.builds(
    str.encode, st.text(max_size=40), st.sampled_from(["utf-8", "utf-16"])
)
packers = st.sampled_from(
    [zipped, tarred, lambda files: zipped(files, zipfile.ZIP_STORED), lambda files: tarred(files, "")]
)
archives = st.builds(lambda pack, files: pack(files), packers, st.dictionaries(names, bodies, max_size=6))
magic = st.sampled_from([b"", b"PK\x03\x04", b"PK\x05\x06", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\xff\xfe"])


@st.composite
def damaged(draw):
    data = bytearray(draw(archives))
    for at, noise in draw(st.lists(st.tuples(st.integers(0, min(len(data), 1600)), st.binary(max_size=4)))):
        data[at : at + max(len(noise), 1)] = noise
    return bytes(data)


uploads = archives | damaged() | st.builds(bytes.__add__, magic, bodies)


@pytest.mark.slow
@seeded
@given(uploads, names, st.sampled_from(PACKETS))
def test_a_submission(upload, name, packet):
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "upload").write_bytes(upload)
        into = scratch / "a" / "b" / "c" / "d" / "kept"
        try:
            unpack(scratch / "upload", into, name=name, packet=packet)
        except Refused:
            assert list(contents(scratch)) == ["upload"]
            return
        kept = contents(into)
        assert 0 < len(kept) == len(contents(scratch)) - 1
        assert all(path.isprintable() and path.count("/") <= limits.MAX_PATH_DEPTH for path in kept)


@seeded
@given(uploads)
def test_an_uploaded_packet(upload):
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "upload").write_bytes(upload)
        with pytest.raises(PacketError, match=r"[.?]$"):
            unpack_packet(scratch / "upload", scratch / "a" / "packet")
        assert all(name == "upload" or name.startswith("a/packet/") for name in contents(scratch))
