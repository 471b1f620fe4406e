"""Ten small functions of the kind that an analyst keeps for reuse."""

import math
import statistics
from datetime import date


def monthly_payment(principal: float, annual_rate: float, years: float) -> float:
    """Monthly payment of a fixed-rate loan that is repaid in equal instalments.

    Args:
        principal: Amount borrowed, in dollars, from 100 to 10000000.
        annual_rate: Nominal yearly interest rate, compounded monthly, in percent, from 0.1 to 40.
        years: Term of the loan, in years, from 0.5 to 50.

    Returns:
        The payment per month, in dollars.
    """
    rate = annual_rate / 100 / 12
    return principal * rate / (1 - math.pow(1 + rate, -12 * years))


def miles_to_kilometers(miles: float) -> float:
    """Convert a distance from statute miles to kilometers.

    Args:
        miles: The distance, in miles, from 0 to 1000000.

    Returns:
        The distance, in kilometers.
    """
    return miles * 1.609344


def euros_to_dollars(euros: float) -> float:
    """Convert euros to US dollars at the fixed rate of 1.08 dollars per euro.

    Args:
        euros: The amount, in euros, from 0 to 100000000.

    Returns:
        The amount, in US dollars.
    """
    return euros * 1.08


def creatinine_clearance(age: int, weight: float, creatinine: float) -> float:
    """Creatinine clearance of an adult man by the Cockcroft-Gault formula. Holds for men only.

    Args:
        age: The man's age, in years, from 18 to 100.
        weight: Body weight, in kilograms, from 35 to 200.
        creatinine: Stable serum creatinine, in mg/dL, from 0.4 to 15.

    Returns:
        The estimated clearance, in mL/min.
    """
    return (140 - age) * weight / (72 * creatinine)


def median(values: list[float]) -> float:
    """Median of a list of numbers.

    Args:
        values: The numbers in any order, 1 to 1000 of them, each from -1000000000 to 1000000000.

    Returns:
        The middle value, or the mean of the two middle values.
    """
    return statistics.median(values)


def least_common_multiple(numbers: list[int]) -> int:
    """Least common multiple of whole numbers.

    Args:
        numbers: The whole numbers, 2 to 10 of them, each from 1 to 100000.

    Returns:
        The smallest positive number that all of them divide.
    """
    return math.lcm(*numbers)


def percentage_change(old: float, new: float) -> float:
    """Percentage change from an old value to a new one.

    Args:
        old: The earlier value, from 0.01 to 1000000000.
        new: The later value, from 0 to 1000000000.

    Returns:
        The change, in percent of the old value; negative for a fall.
    """
    return (new - old) / old * 100


def cylinder_volume(radius: float, height: float) -> float:
    """Volume of a right circular cylinder.

    Args:
        radius: Radius of the base, in centimeters, from 0.1 to 10000.
        height: Height of the cylinder, in centimeters, from 0.1 to 10000.

    Returns:
        The volume, in cubic centimeters.
    """
    return math.pi * radius**2 * height


def days_between(start: str, end: str) -> int:
    """Number of calendar days from one date to a later one, not counting the first day.

    Args:
        start: The earlier date, as YYYY-MM-DD, from 1900-01-01 to 2100-12-31.
        end: The later date, as YYYY-MM-DD, from 1900-01-01 to 2100-12-31.

    Returns:
        The difference, in days.
    """
    return (date.fromisoformat(end) - date.fromisoformat(start)).days


def total_load(crates: int, crate_weight: float, pallet_weight: float) -> float:
    """Total weight of equal crates together with the one pallet that carries them.

    Args:
        crates: Number of crates, from 1 to 500.
        crate_weight: Weight of each crate, in kilograms, from 0.1 to 1000.
        pallet_weight: Weight of the empty pallet, in kilograms, from 1 to 200.

    Returns:
        The total load, in kilograms.
    """
    return crates * crate_weight + pallet_weight
