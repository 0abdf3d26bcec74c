"""Finds, holds and watches GPUs."""
