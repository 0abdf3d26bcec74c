"""A DuckDB connection that stays on this machine and within a memory limit."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchyard.errors import InputError, ServiceError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

USUAL_MEMORY = 1 << 30


def connect(scratch: Path, memory: int) -> "DuckDBPyConnection":
    import duckdb

    settings = {
        "autoinstall_known_extensions": "false",
        "memory_limit": f"{memory}B",
        "temp_directory": str(scratch / "spill"),
    }
    connection = duckdb.connect(config=dict(settings))
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


@contextmanager
def one_thread(connection: "DuckDBPyConnection") -> Iterator[None]:
    """Has DuckDB work on one thread. With more, it holds rows back to write them in order."""
    connection.execute("SET threads = 1")
    try:
        yield
    finally:
        connection.execute("RESET threads")


def quoted(text: object) -> str:
    """`text` as a string literal of SQL."""
    return "'" + str(text).replace("'", "''") + "'"


def listed(values: Iterable[object], kind: str = "VARCHAR") -> str:
    """SQL for a list. It is JSON, which DuckDB reads far quicker than a literal or a parameter."""
    return f"""from_json({quoted(json.dumps(list(values)))}, '["{kind}"]')"""


@contextmanager
def failing_to(purpose: str, *, is_users: bool = False) -> Iterator[None]:
    """Turns DuckDB's errors into ours. With `is_users`, the user's own SQL is at fault."""
    import duckdb

    try:
        yield
    except duckdb.OutOfMemoryException:
        raise ServiceError(f"cannot {purpose} within the memory limit; raise --memory") from None
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        kind = InputError if is_users else ServiceError
        raise kind(f"cannot {purpose}: {error}") from None
    except RuntimeError as error:
        if "interrupted" in str(error):
            raise KeyboardInterrupt from None
        raise


def plain(value: Any) -> Any:
    """One of DuckDB's values as JSON can hold it."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, dict):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime):
        return f"{value.replace(tzinfo=None).isoformat()}Z"
    return str(value)
