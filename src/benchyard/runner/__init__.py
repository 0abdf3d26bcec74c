"""Runs users' programs and gathers what they measured."""
