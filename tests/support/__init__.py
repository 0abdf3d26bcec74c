"""Real servers and programs for the tests, and stand-ins for what only github.com has."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
