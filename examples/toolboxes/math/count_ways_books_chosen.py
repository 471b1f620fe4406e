import math


def count_ways_books_chosen(number: int, books: int) -> int:
    """The number of ways to choose some things from many, in any order and without repeats.

    Args:
        number: How many are chosen.
        books: How many there are to choose from.
    """
    return math.comb(books, number)
