"""Ranking texts by their words and their meaning, for tools and documents alike."""
