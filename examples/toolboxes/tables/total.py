def total(rows: list[dict], column: str, item: str) -> float:
    """Answers: What is the total {column} for {item}?"""
    return sum((row[column] for row in rows if row['Region'] == item))
