"""The spellings of common units and currencies.

pint has no currencies, refuses KG and kwh, and takes pcs for parsecs and the words "a" and "at" for units.
"""

import re

_SPELLINGS = """
$ dollar dollars usd us$ | € euro euros eur | £ gbp | ¥ yen jpy | cny yuan | ₹ rupee rupees inr | chf
cad | aud | sek | nok | dkk | kr | zł pln | r$ brl | ₩ krw | ₽ rub | ¢ cent cents | % percent pct
mm millimetre millimetres millimeter millimeters | cm centimetre centimetres centimeter centimeters
m metre metres meter meters | km kilometre kilometres kilometer kilometers | mi mile miles
ft foot feet | inch inches | yd yard yards | m² | cm² | km² | ft² | m³ | cm³ | ha hectare hectares
acre acres
mg milligram milligrams | g gram grams | kg kilogram kilograms kilo kilos | lb lbs | oz ounce ounces
ml millilitre millilitres milliliter milliliters | l litre litres liter liters | gal gallon gallons
ms millisecond milliseconds | s sec second seconds | min mins minute minutes | h hr hrs hour hours
day days | week weeks | month months | year years | km/h kph | mph | m/s | kwh | kw | pcs
°c celsius | °f fahrenheit | ° degree degrees
"""
UNITS = {name: names[0] for names in map(str.split, re.split(r"[|\n]", _SPELLINGS)) for name in names}
"""From each lower-case spelling to the unit's symbol."""

CURRENCY_SIGNS = "$€£¥₹₩₽"
CURRENCIES = {*CURRENCY_SIGNS, "cny", "chf", "cad", "aud", "sek", "nok", "dkk", "kr", "zł", "r$"}
