import time

DELAY = 0.05


def test_request(benchmark):
    benchmark.pedantic(time.sleep, (DELAY,), rounds=3)
