import pytest

from support.gateway import accounts, gateway, stopped_gateway
from support.mock_mcp_server import server, servers

__all__ = ["accounts", "gateway", "server", "servers", "stopped_gateway"]

pytest.register_assert_rewrite("support.gateway_cases")
