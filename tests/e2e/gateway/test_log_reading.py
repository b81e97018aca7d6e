"""The tests' own log reader, which runs while a gateway appends to the log."""

import io
from pathlib import Path
from types import SimpleNamespace

from support.gateway import Gateway


class GrowingLog(io.RawIOBase):
    """A log whose last entry is completed after a read has reached the end of the file."""

    def __init__(self):
        self.chunks = [b'{"record":{"kind":"open","number":0}}\n{"record":{"kind":"call"}}\n{"record":{"ki', b""]
        self.chunks.append(b'nd":"call"}}\n')

    def readable(self):
        return True

    def readinto(self, buffer):
        chunk = self.chunks.pop(0) if self.chunks else b""
        buffer[: len(chunk)] = chunk
        return len(chunk)


def test_get_entries_omits_entry_that_is_being_written(tmp_path, monkeypatch):
    def open_log(_, mode="r", **__):
        reader = io.BufferedReader(GrowingLog())
        return reader if "b" in mode else io.TextIOWrapper(reader)

    (tmp_path / "log.jsonl").touch()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_log)
        entries = Gateway.get_entries(SimpleNamespace(store=tmp_path), "call")
    assert entries == [{"kind": "call", "text": None}]
