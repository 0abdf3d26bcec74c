"""Runs benchmarks under callgrind or a sampler, with their harness unmodified.

Each harness has a probe, which knows how to tell one benchmark from the next.
"""
