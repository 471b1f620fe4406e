def lcm(a: int, b: int) -> int:
    """The least common multiple of two numbers."""
    return a * b // gcd(a, b)

def gcd(a: int, b: int) -> int:
    """The greatest common divisor of two numbers."""
    while b:
        a, b = (b, a % b)
    return a
