from tooltriage.sandbox.calculator import calculate


def evaluate_expression(expression: str) -> float:
    """Answers: What is {expression}?"""
    result = calculate(expression)
    return result
