import os

import pytest

from support.evidence import VerifierWorkspace


@pytest.fixture(autouse=True)
def isolated_home(tmp_path_factory, monkeypatch):
    """Sets HOME to a temporary directory, so that no test uses the real keys, trust file or store."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith("XDG_") or name in ("CI", "ARDYN_KEY", "ARDYN_STORE", "NO_COLOR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def workspace(tmp_path):
    return VerifierWorkspace(tmp_path)
