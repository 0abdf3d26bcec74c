"""The benchmarks of bench.py, for pytest-benchmark. scripts/demo runs them."""

import random

import words

rng = random.Random(1)
TEXT = [f"word{rng.randrange(150)}" for _ in range(20_000)]


def test_unique(benchmark):
    benchmark(words.unique, TEXT)


def test_longest(benchmark):
    benchmark(words.longest, TEXT)


def test_by_length(benchmark):
    benchmark(words.by_length, TEXT)
