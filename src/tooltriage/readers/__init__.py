"""Readers for the files that users bring."""

from tooltriage.readers.options import ReadOptions
from tooltriage.readers.questions import read_questions
from tooltriage.readers.tables import read_table, read_tables

__all__ = ["ReadOptions", "read_questions", "read_table", "read_tables"]
