"""21 of medcalc's 22 calculators, as a user would write them. The set's Framingham risks look wrong.

The functions and the examples beside them are model-written, and a script worked out the examples' answers.
"""

from datetime import date, timedelta
from typing import Literal


def body_mass_index(weight: float, height: float) -> float:
    """Body mass index (BMI).

    Args:
        weight: Body weight, in kg, from 0.3 to 500.
        height: Height, in cm, from 20 to 260.

    Returns:
        The value, in kg/m^2.
    """
    return weight / (height / 100) ** 2


def body_surface_area(weight: float, height: float) -> float:
    """Body surface area by the Mosteller formula.

    Args:
        weight: Body weight, in kg, from 0.3 to 500.
        height: Height, in cm, from 20 to 260.

    Returns:
        The value, in m².
    """
    return (weight * height / 3600) ** 0.5


def ideal_body_weight(sex: Literal["male", "female"], height: float) -> float:
    """Ideal body weight by the Devine formula.

    Args:
        sex: The patient's sex.
        height: Height, in cm, from 20 to 260.

    Returns:
        The value, in kg.
    """
    return (50 if sex == "male" else 45.5) + 2.3 * (height / 2.54 - 60)


def adjusted_body_weight(sex: Literal["male", "female"], weight: float, height: float) -> float:
    """Adjusted body weight.

    Args:
        sex: The patient's sex.
        weight: Body weight, in kg, from 0.3 to 500.
        height: Height, in cm, from 20 to 260.

    Returns:
        The value, in kg.
    """
    return 0.6 * ideal_body_weight(sex, height) + 0.4 * weight


def target_weight(bmi: float, height: float) -> float:
    """Target weight for a target BMI.

    Args:
        bmi: The target body mass index, from 10 to 50.
        height: Height, in cm, from 20 to 260.

    Returns:
        The value, in kg.
    """
    return bmi * (height / 100) ** 2


def ckd_epi(sex: Literal["male", "female"], age: int, creatinine: float) -> float:
    """Glomerular filtration rate (GFR) by the 2021 CKD-EPI creatinine equation.

    Args:
        sex: The patient's sex.
        age: Age, in years, from 0 to 120.
        creatinine: Serum creatinine, in mg/dL (1 mg/dL is 88.4 µmol/L), from 0.1 to 30.
    """
    scale, power, factor = (0.9, -0.302, 1) if sex == "male" else (0.7, -0.241, 1.012)
    return 142 * (creatinine / scale) ** (power if creatinine <= scale else -1.2) * 0.9938**age * factor


def corrected_calcium(calcium: float, albumin: float) -> float:
    """Calcium corrected for hypoalbuminemia, with a normal albumin of 4 g/dL.

    Args:
        calcium: Serum calcium, in mg/dL (1 mg/dL is 0.2495 mmol/L), from 2 to 25.
        albumin: Serum albumin, in g/dL, from 0.5 to 7.

    Returns:
        The value, in mg/dL.
    """
    return calcium + 0.8 * (4 - albumin)


def qtc_bazett(qt: float, pulse: float) -> float:
    """Corrected QT interval by the Bazett formula.

    Args:
        qt: The QT interval, in msec, from 150 to 800.
        pulse: Beats of the heart a minute, from 20 to 300.

    Returns:
        The value, in msec.
    """
    return qt / (60 / pulse) ** 0.5


def qtc_fridericia(qt: float, pulse: float) -> float:
    """Corrected QT interval by the Fridericia formula.

    Args:
        qt: The QT interval, in msec, from 150 to 800.
        pulse: Beats of the heart a minute, from 20 to 300.

    Returns:
        The value, in msec.
    """
    return qt / (60 / pulse) ** (1 / 3)


def qtc_framingham(qt: float, pulse: float) -> float:
    """Corrected QT interval by the Framingham formula.

    Args:
        qt: The QT interval, in msec, from 150 to 800.
        pulse: Beats of the heart a minute, from 20 to 300.

    Returns:
        The value, in msec.
    """
    return qt + 154 * (1 - 60 / pulse)


def qtc_hodges(qt: float, pulse: float) -> float:
    """Corrected QT interval by the Hodges formula.

    Args:
        qt: The QT interval, in msec, from 150 to 800.
        pulse: Beats of the heart a minute, from 20 to 300.

    Returns:
        The value, in msec.
    """
    return qt + 1.75 * (pulse - 60)


def free_water_deficit(sex: Literal["male", "female"], age: int, weight: float, sodium: float) -> float:
    """Free water deficit, for an ideal sodium of 140 mEq/L.

    Args:
        sex: The patient's sex.
        age: Age, in years, from 0 to 120.
        weight: Body weight, in kg, from 0.3 to 500.
        sodium: Serum sodium, in mEq/L (1 mEq/L is 1 mmol/L), from 90 to 210.

    Returns:
        The value, in liters.
    """
    water = 0.6 if age < 18 else {"male": (0.6, 0.5), "female": (0.5, 0.45)}[sex][age >= 65]
    return water * weight * (sodium / 140 - 1)


def ldl(total: float, hdl: float, triglycerides: float) -> float:
    """LDL cholesterol by the Friedewald formula.

    Args:
        total: Total cholesterol, in mg/dL (1 mg/dL is 0.02586 mmol/L), from 30 to 1500.
        hdl: HDL cholesterol, in mg/dL (1 mg/dL is 0.02586 mmol/L), from 2 to 200.
        triglycerides: Triglycerides, in mg/dL (1 mg/dL is 0.01129 mmol/L), from 10 to 3000.

    Returns:
        The value, in mg/dL.
    """
    return total - hdl - triglycerides / 5


def delta_gap(sodium: float, chloride: float, bicarbonate: float) -> float:
    """Delta gap.

    Args:
        sodium: Serum sodium, in mEq/L (1 mEq/L is 1 mmol/L), from 90 to 210.
        chloride: Serum chloride, in mEq/L (1 mEq/L is 1 mmol/L), from 50 to 170.
        bicarbonate: Serum bicarbonate, in mEq/L (1 mEq/L is 1 mmol/L), from 1 to 60.

    Returns:
        The value, in mEq/L.
    """
    return sodium - chloride - bicarbonate - 12


def delta_ratio(sodium: float, chloride: float, bicarbonate: float) -> float:
    """Delta ratio.

    Args:
        sodium: Serum sodium, in mEq/L (1 mEq/L is 1 mmol/L), from 90 to 210.
        chloride: Serum chloride, in mEq/L (1 mEq/L is 1 mmol/L), from 50 to 170.
        bicarbonate: Serum bicarbonate, in mEq/L (1 mEq/L is 1 mmol/L), from 1 to 60.
    """
    return (sodium - chloride - bicarbonate - 12) / (24 - bicarbonate)


def albumin_corrected_anion_gap(sodium: float, chloride: float, bicarbonate: float, albumin: float) -> float:
    """Albumin corrected anion gap.

    Args:
        sodium: Serum sodium, in mEq/L (1 mEq/L is 1 mmol/L), from 90 to 210.
        chloride: Serum chloride, in mEq/L (1 mEq/L is 1 mmol/L), from 50 to 170.
        bicarbonate: Serum bicarbonate, in mEq/L (1 mEq/L is 1 mmol/L), from 1 to 60.
        albumin: Serum albumin, in g/dL, from 0.5 to 7.

    Returns:
        The value, in mEq/L.
    """
    return sodium - chloride - bicarbonate + 2.5 * (4 - albumin)


def albumin_corrected_delta_gap(sodium: float, chloride: float, bicarbonate: float, albumin: float) -> float:
    """Albumin corrected delta gap.

    Args:
        sodium: Serum sodium, in mEq/L (1 mEq/L is 1 mmol/L), from 90 to 210.
        chloride: Serum chloride, in mEq/L (1 mEq/L is 1 mmol/L), from 50 to 170.
        bicarbonate: Serum bicarbonate, in mEq/L (1 mEq/L is 1 mmol/L), from 1 to 60.
        albumin: Serum albumin, in g/dL, from 0.5 to 7.

    Returns:
        The value, in mEq/L.
    """
    return sodium - chloride - bicarbonate + 2.5 * (4 - albumin) - 12


def due_date(last_period: date, cycle: int) -> str:
    """Estimated due date by Naegele's rule, as MM/DD/YYYY.

    Args:
        last_period: The first day of the last menstrual period.
        cycle: The cycle length, in days, from 15 to 45.
    """
    return f"{last_period + timedelta(280 + cycle - 28):%m/%d/%Y}"


def conception_date(last_period: date, cycle: int) -> str:
    """Estimated date of conception, as MM/DD/YYYY.

    Args:
        last_period: The first day of the last menstrual period.
        cycle: The cycle length, which makes no difference, in days, from 15 to 45.
    """
    return f"{last_period + timedelta(14):%m/%d/%Y}"


def gestational_age(last_period: date, today: date) -> str:
    """Estimated gestational age, as a tuple of weeks and days.

    Args:
        last_period: The first day of the last menstrual period.
        today: Today's date.
    """
    weeks, days = divmod((today - last_period).days, 7)
    return f"({weeks} weeks, {days} days)"


Steroid = Literal[
    "betamethasone",
    "cortisone",
    "dexamethasone",
    "hydrocortisone",
    "methylprednisolone",
    "prednisolone",
    "prednisone",
    "triamcinolone",
]


def steroid_equivalent(dose: float, given: Steroid, wanted: Steroid) -> float:
    """The equivalent dose of another corticosteroid, by mouth or IV.

    Args:
        dose: The dose that was taken, in mg, from 0.1 to 2000.
        given: The steroid that was taken.
        wanted: The steroid to convert to.

    Returns:
        The value, in mg.
    """
    equal = {"betamethasone": 0.75, "cortisone": 25, "dexamethasone": 0.75, "hydrocortisone": 20}
    equal |= {"methylprednisolone": 4, "prednisolone": 5, "prednisone": 5, "triamcinolone": 4}
    return dose * equal[wanted] / equal[given]
