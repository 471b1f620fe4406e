def percent(percentage: float, number: float) -> float:
    """A percentage of a number.

    Args:
        percentage: The share to take, in percent.
        number: The whole.
    """
    return percentage * number / 100
