def top_product(rows: list[dict]) -> str:
    """The product of the one order with the highest revenue."""
    return max(rows, key=lambda row: row["Revenue"])["Product"]
