"""Directories, archives and compression."""

import bz2
import gzip
import io
import lzma
import os
import random
import resource
import struct
import subprocess
import tarfile
import unicodedata
import zipfile
import zlib

import pytest

from support import SANITIZED, run_process
from support.archives import build_tar, build_zip
from support.evidence import Log, make_closed_log, make_document

FIRST_LOG = Log()
FIRST_LOG.add_successful_call(), FIRST_LOG.add_failed_call(), FIRST_LOG.close()
FILES = {
    "logs/Büro 日本語.JSONL": bytes(FIRST_LOG),
    "logs/next.ndjson.gz": gzip.compress(bytes(FIRST_LOG.create_successor(1).close())),
    "logs/no-ending": bytes(make_closed_log(1, seed=2)),
    "README.txt": b"Verify with ardyn-receipt tools.\n",
    "meta.json": b'{"format":"other","record":1}',
}
EXPECTED_VERDICTS = ["SUPPORTED", "SUPPORTED", "PARTIALLY SUPPORTED"]
APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        "


class UnseekableStream(io.BytesIO):
    """Makes zipfile write data descriptors after each member, as macOS Finder does."""

    def seek(self, *_):
        raise OSError


def compress_zstd(data):
    return run_process("zstd", "-c", input=data).stdout


ARCHIVE_BUILDERS = {
    "tar": build_tar,
    "tar.gz": lambda members: gzip.compress(build_tar(members)),
    "tar.xz": lambda members: lzma.compress(build_tar(members)),
    "tar.zst": lambda members: compress_zstd(build_tar(members)),
    "zip": build_zip,
}


def assert_matches_directory_result(report, skipped=2):
    assert (report.status, report.verdicts, report.findings) == (3, EXPECTED_VERDICTS, set())
    assert (report["summary"]["logs"], len(report["summary"]["skipped"])) == (3, skipped)


@pytest.fixture
def input_directory(workspace):
    for name, data in FILES.items():
        workspace.write_file(f"in/{name}", data)
    return workspace.directory / "in"


def test_directory_is_read_in_byte_order(workspace, input_directory):
    report = workspace.verify("in/")
    assert_matches_directory_result(report)
    assert report["summary"]["skipped"] == ["in/README.txt", "in/meta.json"]
    assert report["receipts"][0]["source"] == "in/logs/Büro 日本語.JSONL"


@pytest.mark.parametrize("archive_format", ARCHIVE_BUILDERS)
@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "no_SUCH.ISO-8859-1"])
def test_archive_format_is_detected_by_content(workspace, archive_format, locale):
    workspace.write_file("sent.bin", ARCHIVE_BUILDERS[archive_format](FILES.items()))
    report = workspace.verify("sent.bin", env={**os.environ, "LC_ALL": locale, "PATH": ""})
    assert_matches_directory_result(report)
    assert report["receipts"][0]["source"] == "sent.bin/logs/Büro 日本語.JSONL"


@pytest.mark.parametrize("archive_format", ARCHIVE_BUILDERS)
def test_piped_archive_is_read_unless_zip(workspace, archive_format):
    report = workspace.verify("-", input=ARCHIVE_BUILDERS[archive_format](FILES.items()))
    if archive_format == "zip":
        assert report.status == 2 and "not a pipe" in report.stderr
    else:
        assert_matches_directory_result(report)


@pytest.mark.parametrize(
    "command",
    [
        "zip -qr ../out.zip . && mv ../out.zip ../out",
        "zip -qr -fz ../out.zip . && mv ../out.zip ../out",
        "zip -qr - . | cat > ../out",
        "tar -czf ../out .",
        "tar --format=v7 -cf ../out .",
        "tar --format=pax --zstd -cf ../out .",
        "git init -q && git add . && git archive --format=zip $(git write-tree) > ../out",
        "git init -q && git add . && git -c user.name=t -c user.email=t@example.test commit -qm t"
        " && git archive --format=tar.gz --prefix=q4/ HEAD > ../out",
    ],
)
def test_archives_from_zip_tar_and_git_are_read(workspace, input_directory, command):
    subprocess.run(command, shell=True, cwd=input_directory, check=True)
    assert_matches_directory_result(workspace.verify("out"))


def test_macos_finder_zip_is_read(workspace):
    members = [(unicodedata.normalize("NFD", f"in/{name}"), data) for name, data in FILES.items()]
    members += [("in/", b""), ("__MACOSX/in/logs/._a.jsonl", APPLE_DOUBLE), ("in/.DS_Store", b"\0\0")]
    assert_matches_directory_result(workspace.verify_bytes(build_zip(members, out=UnseekableStream()), name="a.zip"), 4)


def test_legacy_encoded_member_names_are_read(workspace):
    members = [(name.replace("Büro 日本語", "B@ro").replace("/", "\\"), data) for name, data in FILES.items()]
    data = build_zip(members).replace(b"B@ro", "Büro".encode("cp437"))
    assert_matches_directory_result(workspace.verify_bytes(data, name="a.zip"))
    latin1_members = [(name.replace("日本語", ""), data) for name, data in FILES.items()]
    assert_matches_directory_result(
        workspace.verify_bytes(build_tar(latin1_members, format=tarfile.GNU_FORMAT, encoding="latin-1"), name="a.tar")
    )


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, compress_zstd])
def test_compressed_log_is_read_unless_corrupt(workspace, compress):
    data = bytes(make_closed_log())
    assert workspace.verify("-", input=compress(data[:999]) + compress(data[999:])).verdicts == ["SUPPORTED"] * 3
    for corrupt in (compress(data)[:-1], compress(data) + b"junk at the end", compress(b"")):
        assert workspace.verify("-", input=corrupt).status == 2
    assert workspace.verify("-", input=compress(compress(data))).status == 2


@pytest.mark.parametrize("archive_format", ARCHIVE_BUILDERS)
def test_truncated_archive_is_error(workspace, archive_format):
    data = ARCHIVE_BUILDERS[archive_format](FILES.items())
    if archive_format == "tar":
        data = data[: -(-len(data.rstrip(b"\0")) // 512) * 512 + 1024]
        lengths = [*range(0, len(data), 512), 700, len(data) - 1]
    else:
        lengths = [*random.Random(1).sample(range(len(data)), 25), *range(len(data) - 9, len(data))]
    assert workspace.verify_bytes(data, "--allow", "partial", name=f"a.{archive_format}").status == 0
    for length in lengths:
        report = workspace.verify_bytes(data[:length], name=f"a.{archive_format}")
        assert report.status == 2 and f"a.{archive_format}" in report.stderr, length


def test_checksum_mismatch_in_skipped_member_is_error(workspace):
    stored = build_zip(FILES.items(), zipfile.ZIP_STORED)
    plain = gzip.compress(build_tar(FILES.items()), compresslevel=0)
    for name, data in (("a.zip", stored), ("a.tgz", plain)):
        assert_matches_directory_result(workspace.verify_bytes(data, name=name))
        assert workspace.verify_bytes(data.replace(b"Verify with", b"Verify wItH"), name=name).status == 2


def test_inconsistent_zip_directory_is_error(workspace):
    data = build_zip(FILES.items())
    for changed in (data.replace(b"README", b"READMF", 1), data + b"junk", data[:-14] + b"\4\0\4\0" + data[-10:]):
        assert "corrupt" in workspace.verify_bytes(changed, name="a.zip").stderr


def build_zip_with_member(name, data, **attributes):
    """Returns a zip of FILES and the member `name`, whose ZipInfo has `attributes`."""
    info = zipfile.ZipInfo(name)
    for attribute, value in attributes.items():
        setattr(info, attribute, value)
    out = io.BytesIO(build_zip(FILES.items()))
    with zipfile.ZipFile(out, "a") as archive:
        archive.writestr(info, data)
    return out.getvalue()


def build_unicode_path_field(stored, unicode_name):
    field = b"\1" + zlib.crc32(stored.encode()).to_bytes(4, "little") + unicode_name.encode()
    return b"up" + len(field).to_bytes(2, "little") + field


def test_ambiguous_zip_member_is_rejected(workspace):
    altered = bytes(make_closed_log(seed=9)).replace(b"done", b"gone")
    complete_zip = build_zip_with_member("last.txt", altered)
    record = complete_zip.rindex(b"PK\1\2")
    count, _, offset = struct.unpack("<HII", complete_zip[-12:-2])
    end = struct.pack("<4sIHHIIH", b"PK\5\6", 0, count - 1, count - 1, record - offset, offset, 0)
    for data in (
        complete_zip[:record] + end,
        build_zip_with_member("b.tmp", altered, extra=build_unicode_path_field("b.tmp", "b.jsonl")),
        build_zip_with_member("b.txt", b"other", extra=build_unicode_path_field("b.txt", "README.txt")),
        build_zip_with_member("b.jsonl", altered, external_attr=0o120777 << 16),
        build_zip_with_member("b", altered, external_attr=0o010644 << 16),
    ):
        assert workspace.verify_bytes(data, name="a.zip").status in (1, 2)
    for data, skipped in (
        (
            build_zip_with_member("B_ro.txt", b"x", extra=build_unicode_path_field("B_ro.txt", "Büro.txt")),
            "a.zip/Büro.txt",
        ),
        (
            build_zip_with_member("latest.jsonl", b"logs/next.ndjson.gz", external_attr=0o120777 << 16),
            "a.zip/latest.jsonl",
        ),
    ):
        report = workspace.verify_bytes(data, name="a.zip")
        assert_matches_directory_result(report, 3)
        assert skipped in report["summary"]["skipped"]


def test_tar_trailing_data_or_bad_header_is_error(workspace):
    data = build_tar(FILES.items())
    for changed in (data + build_tar([("b.jsonl", b"x")]), data.replace(b"README", b"READMF")):
        assert workspace.verify_bytes(changed, name="a.tar").status == 2


@pytest.mark.parametrize("build_archive", [build_tar, build_zip])
@pytest.mark.parametrize("duplicate_name", ["README.txt", "./README.txt", "/logs/../README.txt"])
def test_duplicate_member_name_is_error(workspace, build_archive, duplicate_name):
    report = workspace.verify_bytes(build_archive([*FILES.items(), (duplicate_name, b"")]), name="a")
    assert report.status == 2 and "duplicate member name README.txt" in report.stderr


def test_nested_archive_is_error_but_archive_in_directory_is_read(workspace):
    inner = ("q4.zip", build_zip(FILES.items()))
    spreadsheet = ("sheet.xlsx", build_zip([("[Content_Types].xml", b"<x/>")]))
    report = workspace.verify_bytes(build_tar([inner]), name="a.tar")
    assert report.status == 2 and "a.tar/q4.zip" in report.stderr and "nest" in report.stderr
    assert_matches_directory_result(workspace.verify_bytes(build_tar([*FILES.items(), spreadsheet]), name="a.tar"), 3)
    workspace.write_file("in/q4.zip", inner[1])
    assert_matches_directory_result(workspace.verify("in"))


def test_special_and_temporary_files_are_skipped(workspace, input_directory):
    os.mkfifo(input_directory / "c")
    workspace.write_file("in/d.jsonl.tmp", bytes(FIRST_LOG)[:50])
    assert_matches_directory_result(workspace.verify("in"), 4)
    skipped_members = [("b", (tarfile.FIFOTYPE, "")), ("c.tmp", b"{")]
    assert_matches_directory_result(
        workspace.verify_bytes(build_tar([*FILES.items(), *skipped_members]), name="a.tar"), 4
    )


@pytest.mark.parametrize(
    "name, data, status, expected_message",
    [
        ("a.jsonl", b"hello\n", 1, "not a JSON object"),
        ("a.jsonl", b"\n", 2, "empty"),
        ("a.jsonl", bytes(FIRST_LOG).decode().encode("utf-16"), 1, "UTF-16"),
        ("a.jsonl", b"[" + bytes(FIRST_LOG).replace(b"\n", b",") + b"0]\n", 1, "JSON array"),
        ("a.json", b'{"a":1,}', 1, "must be JSON"),
        ("a.json", b'{"note":1,' + make_document(*Log().add_successful_call())[1:], 1, 'no "record"'),
        ("._a.jsonl", bytes(make_closed_log(seed=9)).replace(b"done", b"gone"), 1, "INVALID"),
        ("a.jsonl.bz2", bz2.compress(bytes(FIRST_LOG)), 2, "unsupported format (bzip2)"),
        ("a.txt", b'{"entries":[{"content":{"text":"' + b"x" * 200_000 + b'"}}]}', 1, "MALFORMED"),
        ("a.tar.gz", b"<html>Sign in to download</html>", 2, "named as an archive"),
    ],
    ids=range(10),
)
def test_content_that_contradicts_file_extension_is_reported(
    workspace, input_directory, name, data, status, expected_message
):
    workspace.write_file(f"in/{name}", data)
    process = workspace.run_verifier("in")
    assert process.returncode == status
    assert f"in/{name}" in process.stdout.decode() and expected_message in process.stdout.decode()


def test_input_without_evidence_is_error(workspace):
    workspace.write_file("in/README.txt", "nothing")
    for path, expected_message in (("in", "found no log"), ("absent", "No such file")):
        report = workspace.verify(path)
        assert report.status == 2 and expected_message in report.stderr and path in report.stderr


def build_gzip_bomb(start, filler, mebibytes=4096):
    """Returns gzip data of `start` and `mebibytes` of `filler`, by repeating one fully flushed block."""
    compressor = zlib.compressobj(9, zlib.DEFLATED, 31)
    compressed_start = compressor.compress(start) + compressor.flush(zlib.Z_FULL_FLUSH)
    return (
        compressed_start
        + (compressor.compress(filler * (2**20 // len(filler))) + compressor.flush(zlib.Z_FULL_FLUSH)) * mebibytes
    )


def build_tar_header(name, size):
    info = tarfile.TarInfo(name)
    info.size = size
    return info.tobuf()


def limit_address_space():
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))


@pytest.mark.parametrize(
    "start, filler, status",
    [
        (b"", b"\0", 2),
        (bytes(FIRST_LOG), b"\n", 2),
        (b"", b"{}\n", 1),
        (b'{"record":"', b"a", 1),
        (b'{"format":"', b"a", 1),
        (b'{"record":{"a":[', b"0,", 1),
        (build_tar_header("skipped.bin", 2**32), b"\0", 2),
        (build_tar_header("a.json", 2**32) + b'["', b"a", 2),
    ],
    ids=range(8),
)
def test_decompression_bomb_is_rejected_within_256_mib(workspace, start, filler, status):
    if SANITIZED and len(filler) > 1:
        pytest.skip("scanning 256 MiB of tiny values takes minutes under a sanitizer")
    workspace.write_file("bomb.jsonl.gz", build_gzip_bomb(start, filler))
    report = workspace.verify("bomb.jsonl.gz", preexec_fn=limit_address_space)
    assert report.status == status
    assert "bomb.jsonl.gz" in report.stderr and "limit of 200 times" in report.stderr


@pytest.mark.skipif(SANITIZED, reason="a sanitizer cannot run under RLIMIT_AS")
def test_entry_and_name_bombs_are_rejected_within_256_mib(workspace):
    first = b'{"entries":["' + b"a" * (100 << 20) + b'","'
    names = build_tar((f"{n}/{'n' * 4000}", b"") for n in range(5000))
    for data, limit in (
        (build_gzip_bomb(first, b"a"), "160 MiB"),
        (build_gzip_bomb(b'{"record":{', b'"":0,' * 4 + b'"abcdefg":0,'), "200 times"),
        (build_gzip_bomb(b"", bytes(FIRST_LOG).splitlines()[0].ljust(511) + b"\n"), "200 times"),
        (gzip.compress(names), "16 MiB"),
    ):
        assert limit in workspace.verify(workspace.write_file("bomb.gz", data), preexec_fn=limit_address_space).stderr


def test_expansion_limit_is_cumulative_across_members(workspace):
    member = gzip.compress(b" " * (100 << 20))
    report = workspace.verify_bytes(build_zip((f"{n}.jsonl.gz", member) for n in range(500)), name="a.zip")
    assert report.status == 2 and report.stderr.count("limit of 200 times") == 1
    assert len(report["errors"]) < 5


def test_reply_near_size_limit_is_verified(workspace):
    log = Log()
    log.add_successful_call('"' * (30 << 20))
    assert workspace.verify("-", input=bytes(log.close())).verdicts == ["SUPPORTED"]
    assert workspace.verify("-", input=make_document(*log.entries[1:3])).status == 0
