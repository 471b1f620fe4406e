def percent(percentage: float, number: float) -> float:
    """Answers: What is {percentage}% of {number}?"""
    result = percentage * number / 100
    return result
