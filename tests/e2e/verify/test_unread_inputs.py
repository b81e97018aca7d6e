"""Every input is either read or reported: unsupported formats, links and paths with no evidence."""

import bz2
import gzip
import itertools
import json
import lzma
import os
import struct
import subprocess
import tarfile
import zipfile

import pytest

from support import run_process
from support.archives import build_tar, build_zip
from support.evidence import make_closed_log

VALID_LOG = bytes(make_closed_log(1))
OTHER_LOG = bytes(make_closed_log(1, seed=1))
ALTERED_LOG = OTHER_LOG.replace(b"done", b"gone")
BINARY_PAYLOAD = bytes(range(256))

UNSUPPORTED_CONTENT = {
    "7z": b"7z\xbc\xaf\x27\x1c\0\4" + BINARY_PAYLOAD,
    "RAR": b"Rar!\x1a\x07\x01\0" + BINARY_PAYLOAD,
    "CAB": b"MSCF\0\0\0\0" + BINARY_PAYLOAD,
    "cpio": b"070701" + b"0" * 104 + b"a.jsonl\0" + ALTERED_LOG,
    "ar": b"!<arch>\n" + ALTERED_LOG,
    "bzip2": bz2.compress(ALTERED_LOG),
    "LZMA": lzma.compress(ALTERED_LOG, lzma.FORMAT_ALONE),
    "LZ4": b"\x04\x22\x4d\x18" + BINARY_PAYLOAD,
    "compress": b"\x1f\x9d\x90" + BINARY_PAYLOAD,
    "age": b"age-encryption.org/v1\n-> X25519 ",
    "openssl enc": b"Salted__" + BINARY_PAYLOAD,
    "multi-volume zip": b"PK\7\10" + build_zip([("a.jsonl", ALTERED_LOG)]),
}


def assert_unsupported(report, source):
    assert (report.status, report.findings) == (2, set())
    (error,) = report["errors"]
    assert error["source"] == source
    assert "unsupported" in error["message"] and "corrupt" not in error["message"]


def assert_unsupported_everywhere(workspace, name, data):
    """Checks `data` as a path, in a directory and as an archive member, beside a valid log."""
    workspace.write_file("in/valid.jsonl", VALID_LOG)
    path = workspace.write_file(f"in/{name}", data)
    assert_unsupported(workspace.verify("in/valid.jsonl", path), path)
    assert_unsupported(workspace.verify("in"), path)
    workspace.write_file("a.tar", build_tar([(name, data), ("valid.jsonl", VALID_LOG)]))
    report = workspace.verify("a.tar")
    assert_unsupported(report, f"a.tar/{name}")
    assert report.verdicts == ["SUPPORTED"]
    (workspace.directory / path).unlink()


@pytest.mark.parametrize("format_name", UNSUPPORTED_CONTENT)
def test_unsupported_format_is_detected_by_content(workspace, format_name):
    data = UNSUPPORTED_CONTENT[format_name]
    for name in ("export", "export.jsonl", "export.json", "export.zip"):
        assert_unsupported_everywhere(workspace, name, data)
    assert_unsupported_everywhere(workspace, "export.gz", gzip.compress(data))
    report = workspace.verify("-", input=data)
    assert_unsupported(report, "-")
    assert f"({format_name})" in report.stderr


@pytest.mark.parametrize("name", ["a.jsonl.br", "a.7Z", "a.iso", "a.dmg", "a.tar.gz.gpg", "a.z01"])
def test_unsupported_format_is_detected_by_name(workspace, name):
    assert_unsupported_everywhere(workspace, name, b"\x8b" + BINARY_PAYLOAD)


@pytest.mark.parametrize("outer, inner", itertools.product([gzip.compress, lzma.compress], repeat=2))
def test_nested_compression_is_unsupported(workspace, outer, inner):
    assert_unsupported_everywhere(workspace, "export", outer(inner(ALTERED_LOG)))


def test_large_zstd_window_is_unsupported(workspace):
    assert_unsupported_everywhere(workspace, "a.zst", run_process("zstd", "--long=31", "-c", input=OTHER_LOG).stdout)


def test_decompressed_log_is_read_despite_compression_extension(workspace):
    for name in ("a.jsonl.br", "a.jsonl.gz", "a.7z"):
        workspace.write_file(f"{name}.d/{name}", ALTERED_LOG)
        assert workspace.verify(f"{name}.d").verdicts == ["INVALID"]


def test_text_that_starts_with_printable_magic_number_is_skipped(workspace):
    workspace.write_file("in/valid.jsonl", VALID_LOG)
    for index, text in enumerate(["07070 is a postal code", "BZh", "ls-lh", "LZIP notes"]):
        workspace.write_file(f"in/{index}.txt", text)
    report = workspace.verify("in")
    assert (report.status, len(report["summary"]["skipped"])) == (0, 4)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_other_supported_zip_methods_are_read(workspace, method):
    data = build_zip([("a.jsonl", VALID_LOG), ("b.jsonl", ALTERED_LOG)], method)
    assert workspace.verify_bytes(data, name="a.zip").verdicts == ["SUPPORTED", "INVALID"]


@pytest.mark.parametrize("method", [1, 6, 9, 96, 256])
def test_unknown_zip_method_is_unsupported(workspace, method):
    data = bytearray(build_zip([("a.jsonl", OTHER_LOG)]))
    struct.pack_into("<H", data, 8, method)
    struct.pack_into("<H", data, data.rindex(b"PK\1\2") + 10, method)
    assert_unsupported_everywhere(workspace, "a.zip", data)


def test_encrypted_split_and_self_extracting_zips_are_unsupported(workspace):
    workspace.write_file("a.jsonl", OTHER_LOG)
    workspace.write_file("padding", bytes(100_000))
    for arguments in (["-P", "secret", "encrypted.zip"], ["-0", "-s", "64k", "split.zip", "padding"]):
        subprocess.run(["zip", "-q", *arguments, "a.jsonl"], cwd=workspace.directory, check=True)
    for name in ("encrypted.zip", "split.z01", "split.zip"):
        assert_unsupported(workspace.verify(name), name)
    workspace.write_file("in/valid.jsonl", VALID_LOG)
    path = workspace.write_file("in/export.exe", b"MZ" + BINARY_PAYLOAD + build_zip([("a.jsonl", ALTERED_LOG)]))
    assert_unsupported(workspace.verify("in"), path)


def test_binary_file_given_as_path_is_not_failure(workspace):
    assert_unsupported(workspace.verify_bytes(BINARY_PAYLOAD, name="export.bin"), "export.bin")


@pytest.mark.parametrize(
    "name, data",
    [
        ("empty", None),
        ("notes/README.txt", b"no evidence"),
        ("empty.tar", build_tar([])),
        ("empty.zip", build_zip([])),
        ("directory.tgz", gzip.compress(build_tar([("store", (tarfile.DIRTYPE, ""))]))),
        ("notes.zip", build_zip([("README.txt", b"no evidence")])),
        ("empty.jsonl", b""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_path_with_no_evidence_is_error_alongside_log(workspace, name, data):
    if data is None:
        (workspace.directory / name).mkdir()
    else:
        workspace.write_file(name, data)
    path = name.split("/")[0]
    for paths in itertools.permutations([path, workspace.write_file("valid.jsonl", VALID_LOG)]):
        report = workspace.verify(*paths)
        assert (report.status, [error["source"] for error in report["errors"]]) == (2, [path])
        assert "corrupt" not in report.stderr


def test_empty_containers_in_directory_are_reported(workspace):
    workspace.write_file("in/valid.jsonl", VALID_LOG)
    (workspace.directory / "in/unmounted").mkdir()
    report = workspace.verify("in")
    assert (report.status, report["summary"]["skipped"]) == (0, ["in/unmounted"])
    workspace.write_file("in/export.zip", build_zip([]))
    assert [error["source"] for error in workspace.verify("in")["errors"]] == ["in/export.zip"]


@pytest.mark.parametrize("text", ['{"heads":[]}', "", "{}"])
def test_heads_file_with_no_heads_is_error(workspace, text):
    valid_heads = workspace.write_file("valid-heads.json", json.dumps({"heads": [make_closed_log(1).get_head()]}))
    report = workspace.verify_bytes(
        VALID_LOG, "--heads", valid_heads, "--heads", workspace.write_file("empty.json", text)
    )
    assert report.status == 2 and "empty.json" in report.stderr


@pytest.mark.parametrize(
    "name, data",
    [
        ("log.txt", b"Output of the job:\n" + ALTERED_LOG),
        ("log.txt", ALTERED_LOG.decode().encode("utf-16")),
        ("log", b"x" + ALTERED_LOG[1:]),
        ("array.json", b"[" + b",".join(ALTERED_LOG.splitlines()) + b"]"),
        ("wrapped.json", json.dumps({"log": ALTERED_LOG.decode()}).encode()),
        ("log.jsonl.tmp", ALTERED_LOG),
    ],
    ids=["preamble", "utf-16", "first-byte", "array", "string", "temporary"],
)
def test_file_with_signed_entries_is_not_skipped(workspace, name, data):
    members = [("valid.jsonl", VALID_LOG), (name, data)]
    for member in members:
        workspace.write_file(f"in/{member[0]}", member[1])
    for path in ("in", workspace.write_file("a.tar", build_tar(members))):
        report = workspace.verify(path)
        assert (report.status, [error["source"] for error in report["errors"]]) == (2, [f"{path}/{name}"])


def test_temporary_files_of_recorder_are_skipped(workspace):
    workspace.write_file("in/valid.jsonl", VALID_LOG)
    workspace.write_file("in/1.tmp", OTHER_LOG.splitlines(keepends=True)[0])
    workspace.write_file("in/2.tmp", OTHER_LOG[:50])
    report = workspace.verify("in")
    assert (report.status, report["summary"]["skipped"]) == (0, ["in/1.tmp", "in/2.tmp"])


@pytest.fixture
def input_directory(workspace):
    workspace.write_file("in/valid.jsonl", VALID_LOG)
    return workspace.directory / "in"


@pytest.mark.parametrize("target", ["../store", "../store/a.jsonl", "../store.zip", "../indirect"])
def test_symbolic_link_is_followed(workspace, input_directory, target):
    workspace.write_file("store/a.jsonl", ALTERED_LOG)
    workspace.write_file("store.zip", build_zip([("a.jsonl", ALTERED_LOG)]))
    (workspace.directory / "indirect").symlink_to("store")
    (input_directory / "link").symlink_to(target)
    report = workspace.verify("in")
    assert (report.status, sorted(report.verdicts)) == (1, ["INVALID", "SUPPORTED"])


def test_each_directory_is_read_once_through_links_and_cycles(workspace, input_directory):
    workspace.write_file("store/a.jsonl", OTHER_LOG)
    links = {"in/a": "../store", "in/b": "../store", "in/latest.jsonl": "valid.jsonl", "in/self": "."}
    for name, target in {**links, "store/back": "../in", "store/self": "."}.items():
        (workspace.directory / name).symlink_to(target)
    report = workspace.verify("in")
    assert (report.status, report.verdicts) == (0, ["SUPPORTED"] * 2)
    assert report["summary"]["skipped"] == ["in/a/back", "in/a/self", "in/b", "in/latest.jsonl", "in/self"]


@pytest.mark.parametrize("target", ["../unmounted", "link", ".."])
def test_link_that_cannot_be_followed_is_error(workspace, input_directory, target):
    (input_directory / "link").symlink_to(target)
    report = workspace.verify("in")
    assert (report.status, [error["source"] for error in report["errors"]]) == (2, ["in/link"])


def test_link_named_as_log_must_resolve_to_log(workspace, input_directory):
    workspace.write_file("in/notes.txt", "not evidence\n")
    (input_directory / "a.jsonl").symlink_to("notes.txt")
    assert workspace.verify("in").findings == {"MALFORMED_ENTRY"}


def test_fifo_is_error_only_if_it_is_named_as_evidence(workspace, input_directory):
    os.mkfifo(input_directory / "pipe")
    assert workspace.verify("in").status == 0
    (input_directory / "a.jsonl").symlink_to("pipe")
    os.mkfifo(input_directory / "b.jsonl")
    assert [error["source"] for error in workspace.verify("in")["errors"]] == ["in/a.jsonl", "in/b.jsonl"]


@pytest.mark.parametrize(
    "name, link_type, target, expected_status",
    [
        ("latest.jsonl", tarfile.SYMTYPE, "store/valid.jsonl", 0),
        ("current", tarfile.SYMTYPE, "store", 0),
        ("store/copy.jsonl", tarfile.LNKTYPE, "store/valid.jsonl", 0),
        ("other-store", tarfile.SYMTYPE, "../store", 2),
        ("other-store", tarfile.SYMTYPE, "/store", 2),
        ("a.jsonl", tarfile.SYMTYPE, "absent.jsonl", 2),
        ("a.jsonl", tarfile.SYMTYPE, "README.txt", 2),
        ("a.jsonl", tarfile.LNKTYPE, "README.txt", 2),
    ],
)
def test_target_of_link_in_archive_must_be_read(workspace, name, link_type, target, expected_status):
    members = [("store/valid.jsonl", VALID_LOG), ("README.txt", b"notes"), ("README.txt/a", b"notes")]
    link = [(name, (link_type, target))]
    for ordered_members in (members + link, link + members):
        report = workspace.verify_bytes(build_tar(ordered_members), name="a.tar")
        assert (report.status, report.verdicts) == (expected_status, ["SUPPORTED"])
        assert (f"member {name} " in report.stderr) == (expected_status == 2)
