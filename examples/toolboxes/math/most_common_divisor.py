import math


def most_common_divisor(number: int, number_2: int) -> int:
    """The greatest common divisor of two numbers."""
    return math.gcd(number, number_2)
