from tooltriage.sandbox.calculator import calculate


def evaluate_expression(expression: str) -> float:
    """The value of an arithmetic expression.

    Args:
        expression: Numbers, brackets and the signs + - * / ^.
    """
    return calculate(expression)
