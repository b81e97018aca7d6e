import pytest

from support.checkpoint import CheckpointWorkspace


@pytest.fixture
def writer(tmp_path):
    workspace = CheckpointWorkspace(tmp_path)
    yield workspace
    for witness in workspace.witnesses:
        witness.close()


@pytest.fixture
def witnessed(writer):
    """A workspace with one mock witness."""
    writer.start_witnesses()
    return writer
