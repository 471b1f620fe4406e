import math


def most_common_divisor(number: float, number_2: float) -> float:
    """Answers: What is the greatest common divisor of {number} and {number_2}?"""
    return math.gcd(number, number_2)
