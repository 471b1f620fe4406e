import statistics


def median(numbers: list[float]) -> float:
    """Answers: What is the median of {numbers}?"""
    return statistics.median(numbers)
