def mean(rows: list[dict], column: str) -> float:
    """The mean of a column over all rows, to two decimals."""
    return round(sum(row[column] for row in rows) / len(rows), 2)
