"""The verdict on a run of benchmarks. docs/verdicts.md explains the rules."""
