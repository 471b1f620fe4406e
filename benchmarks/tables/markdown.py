"""Tables, and the figures in their cells."""

from benchmarks.support import mean_with_interval


def table(header, rows):
    def line(cells):
        return "|" + "".join(f" {cell} |" if cell != "" else " |" for cell in cells)

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def bold(text, when=True):
    return f"**{text}**" if when else text


def interval(figure, *, strong=False):
    """0.53 (0.43 to 0.62), from what `bootstrap` returns."""
    value = f"{figure['value']:.2f}"
    return f"{bold(value, strong)} ({figure['low']:.2f} to {figure['high']:.2f})"


def mean_interval(values, *, strong=False):
    return interval(mean_with_interval(values), strong=strong)


def points(value, low, high, digits=1):
    """A difference of scores, as +1.2 (-1.7 to +4.2)."""
    return "{} ({} to {})".format(*(f"{100 * each:+z.{digits}f}" for each in (value, low, high)))


def gain(differences, digits=0):
    return points(**mean_with_interval(differences), digits=digits)
