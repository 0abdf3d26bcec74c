from signs import sign


def test_below_zero():
    assert sign(-1) == "-"


def test_above_zero():
    assert sign(1) == "+"
