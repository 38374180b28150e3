"""Prints the compressors' input: as many lines of made-up words as the argument says, the same each time."""

import random
import sys

rng = random.Random(1)
words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(20000)]
for _ in range(int(sys.argv[1])):
    print(*rng.choices(words, k=10))
