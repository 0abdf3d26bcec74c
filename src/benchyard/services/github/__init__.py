"""GitHub: the job that we run in, and the parts of its API that we use."""
