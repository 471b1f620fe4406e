def remainder_when_divided(number: float, number_2: float) -> float:
    """Answers: What is the remainder when {number} is divided by {number_2}?"""
    remainder = number % number_2
    return remainder
