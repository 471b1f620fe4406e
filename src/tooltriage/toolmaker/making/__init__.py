"""From examples to verified tools."""
