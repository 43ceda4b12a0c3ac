"""Prints the benchmark's input: lines of twelve words, drawn from a vocabulary by Zipf's law."""

import random
from itertools import accumulate
from string import ascii_lowercase

LINES = 125_000
WORDS = 100_000

seeded = random.Random(1)
# Frequent words are short, and one in a hundred is not ASCII.
vocabulary = [
    "".join(seeded.choices(ascii_lowercase, k=2 + rank.bit_length() // 2)) + "é" * (rank % 100 == 99)
    for rank in range(WORDS)
]
weights = list(accumulate(1 / rank for rank in range(1, WORDS + 1)))
for _ in range(LINES):
    print(*seeded.choices(vocabulary, cum_weights=weights, k=12))
