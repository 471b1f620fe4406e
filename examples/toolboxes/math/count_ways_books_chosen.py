import math


def count_ways_books_chosen(number: float, books: float) -> float:
    """Answers: In how many ways can {number} books be chosen from a shelf of {books}?"""
    ways = math.comb(books, number)
    return ways
