"""Records and helpers that every other part shares."""
