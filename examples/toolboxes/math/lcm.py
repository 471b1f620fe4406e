import math


def lcm(a: int, b: int) -> int:
    """The least common multiple of two numbers."""
    return abs(a * b) // math.gcd(a, b)
