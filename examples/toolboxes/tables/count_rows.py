def count_rows(rows: list[dict]) -> int:
    """The number of rows in the table."""
    return len(rows)
