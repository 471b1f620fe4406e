"""The functions of the tables toolbox."""


def total(rows: list[dict], column: str, item: str) -> float:
    """The sum of a column over the orders from one region.

    Args:
        column: The name of the column to add up.
        item: The region.
    """
    return sum(row[column] for row in rows if row["Region"] == item)


def count_orders(rows: list[dict], region: str) -> int:
    """The number of orders from one region."""
    return sum(row["Region"] == region for row in rows)


def top_product(rows: list[dict]) -> str:
    """The product of the one order with the highest revenue."""
    return max(rows, key=lambda row: row["Revenue"])["Product"]


def mean(rows: list[dict], column: str) -> float:
    """The mean of a column over all rows, to two decimals."""
    return round(sum(row[column] for row in rows) / len(rows), 2)


def count_rows(rows: list[dict]) -> int:
    """The number of rows in the table."""
    return len(rows)
