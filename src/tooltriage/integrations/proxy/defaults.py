"""Defaults that the settings share with the command line, which must not load the proxy to show them."""

MAX_REQUEST_BYTES = 32_000_000
DECIDE_TIMEOUT = 15
MAX_DECIDING = 16
