"""Imports the gateway and mock server fixtures for the OAuth tests."""

from support.gateway import accounts, gateway, stopped_gateway  # noqa: F401
from support.mock_mcp_server import server, servers  # noqa: F401
