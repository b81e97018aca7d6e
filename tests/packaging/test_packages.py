"""Builds the source archive, compares its packages with the checkout's, and runs what it installs."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support import BUILD, FIXTURES, ROOT, VERIFY, run_process
from support.evidence import make_request

PROGRAMS = ["ardyn-audit", "ardyn-capture", "ardyn-verify"]


def run_make(directory, *arguments):
    """Runs make in `directory` without the MAKE* and MFLAGS variables of the make that runs the tests."""
    environment = {name: value for name, value in os.environ.items() if not re.match("MAKE|MFLAGS", name)}
    command = ["make", "-s", "-C", directory, *arguments]
    return subprocess.check_output(command, env=environment, text=True)


def list_files(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def packages_directory(tmp_path_factory):
    """A directory with the checkout's packages in checkout/ and the source archive's in archive/."""
    root = tmp_path_factory.mktemp("packages")
    source = root / "archive/source"
    source.mkdir(parents=True)
    (root / "checkout").mkdir()
    run_make(ROOT, "dist", "deb", f"BUILD={BUILD.relative_to(ROOT)}")
    version = run_process(VERIFY, "--version").stdout.decode().split()[1]
    archive = BUILD / f"ardyn-{version}.tar.gz"
    for artifact in [archive, *BUILD.glob(f"*_{version}_*.deb")]:
        shutil.copy(artifact, root / "checkout")
    subprocess.run(["tar", "-xf", archive, "--strip-components=1", "-C", source], check=True)
    run_make(source, "OFFLINE=1", "install", f"DESTDIR={root}/archive/offline")
    assert not (source / "build/obj/capture").exists()
    run_make(source, "dist", "deb", "install", f"DESTDIR={root}/archive/staged", "PREFIX=/opt/ardyn")
    shutil.copytree(root / "archive/staged", root / "archive/removed")
    run_make(source, "uninstall", f"DESTDIR={root}/archive/removed", "PREFIX=/opt/ardyn")
    for artifact in [*source.glob("build/*.deb"), *source.glob("build/*.tar.gz")]:
        shutil.move(artifact, root / "archive")
    shutil.rmtree(source)
    for package in root.glob("archive/*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, root / "unpacked"], check=True)
    return root


def test_builds_are_reproducible(packages_directory):
    artifacts = [path for path in (packages_directory / "archive").iterdir() if path.is_file()]
    assert len(artifacts) == 3
    for path in artifacts:
        assert path.read_bytes() == (packages_directory / "checkout" / path.name).read_bytes(), path.name


def test_install_adds_files_and_uninstall_removes_them(packages_directory):
    installed = list_files(packages_directory / "archive/staged/opt/ardyn")
    for name in PROGRAMS:
        assert {
            f"bin/{name}",
            f"share/man/man1/{name}.1",
            f"share/bash-completion/completions/{name}",
            f"share/zsh/site-functions/_{name}",
            f"share/fish/vendor_completions.d/{name}.fish",
        } <= set(installed)
    assert list_files(packages_directory / "archive/removed") == []
    assert list_files(packages_directory / "archive/offline/usr/local/bin") == ["ardyn-audit", "ardyn-verify"]


def test_offline_package_depends_on_no_capture_library(packages_directory):
    (package,) = packages_directory.glob("archive/ardyn-offline_*.deb")
    depends = run_process("dpkg-deb", "-f", package, "Depends").stdout.decode()
    assert "libsodium" in depends and "libpcre2" in depends and not re.search("curl|event|sqlite", depends)


@pytest.mark.parametrize("unit_name", sorted(path.name for path in ROOT.glob("packaging/*.service")))
def test_unit_is_packaged_with_its_manual_page_and_user(packages_directory, unit_name):
    unit = (packages_directory / "unpacked/lib/systemd/system" / unit_name).read_text()
    page = re.search(r"^Documentation=man:(\S+)\(1\)", unit, re.M)[1]
    assert (packages_directory / f"unpacked/usr/share/man/man1/{page}.1.gz").exists()
    (package,) = packages_directory.glob("archive/ardyn-capture_*.deb")
    postinst, prerm = (run_process("dpkg-deb", "-I", package, part).stdout.decode() for part in ("postinst", "prerm"))
    assert unit_name in postinst and unit_name in prerm
    user = re.search(r"^User=(\S+)", unit, re.M)[1]
    assert f"nologin {user}\n" in postinst


@pytest.mark.parametrize("name, links_pcre2", [("ardyn-verify", False), ("ardyn-audit", True)])
def test_verifier_does_not_link_pcre2(packages_directory, name, links_pcre2):
    dynamic_section = run_process("readelf", "-d", packages_directory / "unpacked/usr/bin" / name).stdout
    assert (b"libpcre2" in dynamic_section) == links_pcre2


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_are_hardened(packages_directory, name):
    text = run_process(
        "readelf", "-W", "-l", "-d", "--dyn-syms", packages_directory / "unpacked/usr/bin" / name
    ).stdout.decode()
    for marker in ("PIE", "BIND_NOW", "GNU_RELRO", "__stack_chk_fail", "printf_chk", "GNU_STACK.* RW "):
        assert re.search(marker, text), marker


@pytest.mark.parametrize("directory", ["unpacked/usr/bin", "archive/staged/opt/ardyn/bin"])
def test_installed_programs_record_and_verify_session(packages_directory, directory, isolated_home):
    server = [sys.executable, FIXTURES / "servers/notes_server.py"]
    call = make_request(1, "read_note", {"note_id": "n-1"}) + "\n"
    process = run_process(packages_directory / directory / "ardyn-capture", "proxy", "--", *server, input=call.encode())
    assert b"oak planks" in process.stdout
    store = isolated_home / ".local/state/ardyn/store"
    assert run_process(packages_directory / directory / "ardyn-verify", "--min-receipts", 1, store).returncode == 0


def test_capture_program_does_not_load_libarchive():
    """Its dependencies would add 3 ms and 3 MiB to every proxy."""
    dynamic_section = run_process("readelf", "-d", BUILD / "ardyn-capture").stdout.decode()
    assert "libcurl" in dynamic_section and "libarchive" not in dynamic_section
