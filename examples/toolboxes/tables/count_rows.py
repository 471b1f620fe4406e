def count_rows(rows: list[dict]) -> float:
    """Answers: How many rows does the table have?"""
    return len(rows)
