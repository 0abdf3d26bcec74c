"""benchyard for your own scripts and notebooks. docs/python.md has examples.

Only the names here are public. Nothing is printed, and what goes wrong is a `BenchyardError`.
"""

from benchyard.api.artifacts import Artifact, FetchedRun, fetch
from benchyard.api.documents import insert_documents, read_documents, write_documents
from benchyard.api.history import Results, read
from benchyard.api.problems import IncompleteError
from benchyard.api.reports import Case, Reports, read_tests
from benchyard.errors import BenchyardError, InputError, ServiceError

__all__ = [
    "Artifact",
    "BenchyardError",
    "Case",
    "FetchedRun",
    "IncompleteError",
    "InputError",
    "Reports",
    "Results",
    "ServiceError",
    "fetch",
    "insert_documents",
    "read",
    "read_documents",
    "read_tests",
    "write_documents",
]
