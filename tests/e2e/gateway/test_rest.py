"""Runs the shared REST API tests against the mock server."""

from support.gateway_cases import *  # noqa: F403
