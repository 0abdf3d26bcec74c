"""Turns what the instruments saw into counts and profiles, and two profiles into causes."""
