"""Paths of the WebAssembly build, and a comparison of its programs with the native ones."""

import json

from support import BUILD, run_process

WEB = BUILD / "web"
WEB_VERIFY, WEB_AUDIT = (WEB / "bin" / f"ardyn-{name}" for name in ("verify", "audit"))


def get_package_archive():
    return WEB / f"ardyn-offline-{json.loads((WEB / 'package.json').read_text())['version']}.tgz"


def assert_same_result(name, *arguments, **options):
    """Runs both builds of the program `name`, asserts equal output and exit status, and returns one result."""
    expected = run_process(BUILD / name, *arguments, **options)
    actual = run_process(WEB / "bin" / name, *arguments, **options)
    assert actual.stderr == expected.stderr, (actual.stderr, expected.stderr)
    assert actual.stdout == expected.stdout, (actual.stdout, expected.stdout)
    assert actual.returncode == expected.returncode, (actual.returncode, expected.returncode)
    return actual
