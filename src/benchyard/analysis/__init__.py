"""Decisions as pure functions, each with its reason. docs/verdicts.md explains the rules."""
