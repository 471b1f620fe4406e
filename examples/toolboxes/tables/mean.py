def mean(rows: list[dict], column: str) -> float:
    """Answers: What is the mean of the {column}?"""
    return round(sum((row[column] for row in rows)) / len(rows), 2)
