import time

import pytest


@pytest.mark.parametrize("letter", "abcdefghijklmnop")
def test_waiting(letter):
    time.sleep(0.3 if letter in "aeim" else 0.001)
