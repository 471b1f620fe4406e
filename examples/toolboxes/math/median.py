import statistics


def median(numbers: list[float]) -> float:
    """The median of a list of numbers."""
    return statistics.median(numbers)
