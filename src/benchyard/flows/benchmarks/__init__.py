"""Reading, measuring, recording and judging benchmarks, and telling the verdict."""
