import time

DELAY = 0.02


def handle():
    time.sleep(DELAY)
