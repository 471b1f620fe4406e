def count_orders(rows: list[dict], region: str) -> int:
    """The number of orders from one region."""
    return sum(row["Region"] == region for row in rows)
