def remainder_when_divided(number: int, number_2: int) -> int:
    """The remainder when one number is divided by another.

    Args:
        number: The number that is divided.
        number_2: The divisor.
    """
    return number % number_2
