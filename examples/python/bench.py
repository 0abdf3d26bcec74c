"""A whole harness: prints the plain JSON list that benchyard reads."""

import json
import random
import timeit
from functools import partial

import words

rng = random.Random(1)
TEXT = [f"word{rng.randrange(150)}" for _ in range(20_000)]

results = []
for function in (words.unique, words.longest, words.by_length):
    samples = timeit.repeat(partial(function, TEXT), number=1, repeat=15)
    results.append({"name": function.__name__, "unit": "s", "samples": samples})
print(json.dumps(results))
