"""Defaults that the settings share with the command line, which must not load the proxy to show them."""

MAX_REQUEST_BYTES = 32_000_000
MAX_DECIDING = 16
STREAM_PATIENCE, STREAM_OVERTIME, WHOLE_PATIENCE = 1.3, 3.0, 4.0
"""Seconds for deciding. Someone watches for a stream's first word; a whole reply is waited for anyway."""
