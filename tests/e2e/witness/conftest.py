import pytest

from support.witness import Witness
from support.witness_client import LOG_LINE


@pytest.fixture
def stopped_witness(tmp_path):
    return Witness(tmp_path / "witness")


@pytest.fixture
def witness(stopped_witness):
    with stopped_witness.run(LOG_LINE):
        yield stopped_witness
