"""Runs commands under seeded faults. `tests/system/test_faults.py` says what must hold."""

import pytest

SUBJECTS = ("stores", "github", "exports", "shards")
"""The modules with scenarios."""

pytest.register_assert_rewrite(*(f"{__name__}.{name}" for name in SUBJECTS))
