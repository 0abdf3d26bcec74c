"""Test results: merging attempts, and what is new, flaky or different."""
