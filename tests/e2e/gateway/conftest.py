import os
from pathlib import Path

import pytest

from support.gateway import accounts, gateway, stopped_gateway
from support.mock_mcp_server import server, servers

__all__ = ["accounts", "gateway", "server", "servers", "stopped_gateway"]

pytest.register_assert_rewrite("support.gateway_cases")

if "TSAN_OPTIONS" in os.environ:
    os.environ["TSAN_OPTIONS"] += f" suppressions='{Path(__file__).with_name('tsan.supp')}'"
