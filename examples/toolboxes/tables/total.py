def total(rows: list[dict], column: str, item: str) -> float:
    """The sum of a column over the orders from one region.

    Args:
        column: The name of the column to add up.
        item: The region.
    """
    return sum(row[column] for row in rows if row["Region"] == item)
