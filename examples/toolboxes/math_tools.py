"""The functions of the math toolbox."""

import math
import statistics

from tooltriage.sandbox.calculator import calculate


def most_common_divisor(number: int, number_2: int) -> int:
    """The greatest common divisor of two numbers."""
    return math.gcd(number, number_2)


def lcm(a: int, b: int) -> int:
    """The least common multiple of two numbers."""
    return abs(a * b) // math.gcd(a, b)


def remainder_when_divided(number: int, number_2: int) -> int:
    """The remainder when one number is divided by another.

    Args:
        number: The number that is divided.
        number_2: The divisor.
    """
    return number % number_2


def percent(percentage: float, number: float) -> float:
    """A percentage of a number.

    Args:
        percentage: The share to take, in percent.
        number: The whole.
    """
    return percentage * number / 100


def median(numbers: list[float]) -> float:
    """The median of a list of numbers."""
    return statistics.median(numbers)


def count_ways_books_chosen(number: int, books: int) -> int:
    """The number of ways to choose some things from many, in any order and without repeats.

    Args:
        number: How many are chosen.
        books: How many there are to choose from.
    """
    return math.comb(books, number)


def evaluate_expression(expression: str) -> float:
    """The value of an arithmetic expression.

    Args:
        expression: Numbers, brackets and the signs + - * / ^.
    """
    return calculate(expression)
