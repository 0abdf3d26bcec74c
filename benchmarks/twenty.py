"""Twenty benchmarks of five kinds. Each repeats its work as often as steps.py says."""

import json
import math
import random
from collections import Counter

import pytest
from steps import STEPS


def roots(numbers):
    return sum(math.sqrt(n) * math.log1p(n) for n in numbers)


def text(numbers):
    return "".join(map(str, numbers))


KINDS = (json.dumps, sorted, Counter, roots, text)


@pytest.mark.parametrize("number", range(20))
def test_work(benchmark, number):
    dice, work = random.Random(number), KINDS[number % 5]
    numbers = [dice.randrange(10**6) for _ in range(4 << number // 5)]

    def repeat():
        for _ in range(STEPS[number]):
            work(numbers)

    benchmark(repeat)
