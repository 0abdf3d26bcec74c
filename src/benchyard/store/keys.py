"""A run's key, which says enough to choose runs from a listing alone."""

import re
from urllib.parse import unquote

from benchyard.errors import InputError
from benchyard.model.run import Ref, RefKind, Run, StoredRun, digest, from_iso, iso

RUNS = "runs/"
TESTS = "tests/"
CASES = "cases/"
KINDS = (RUNS, CASES, TESTS)
"""A summary under `tests/` promises its cases, so it is written and copied after them."""
SUFFIX = ".jsonl.gz"

_PLAIN = frozenset("abcdefghijklmnopqrstuvwxyz0123456789-_.")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")
FOLD = ",/,"
"""Stands where a long name goes on in a folder below."""
_LONGEST_PART = 200
_LONGEST_KEY = 900  # S3 allows 1,024 bytes, with the store's prefix
_KEY = re.compile(
    r"runs/(?P<suite>[^/]+)/(?P<machine>[^/]+)/(?P<kind>default|branch|pull|queue|tag)"
    r"/(?P<month>\d{4}-\d\d)/(?P<day>\d\d)-[0-9a-f]/(?P<time>\d{6})"
    r"_(?P<commit>[0-9a-f]{40}|[0-9a-f]{64})_(?P<hardware>[0-9a-f]{8}|unknown)"
    r"_(?P<outcome>[a-z]+)_(?P<id>[^/@]+)(?:@(?P<ref>[^/]+))?\.jsonl\.gz"
)


def escape(name: str) -> str:
    """`name` as a lower-case file name that is legal everywhere: `A` is `!a`, `/` is `~2f`."""
    parts = []
    for index, char in enumerate(name):
        at_edge = index in (0, len(name) - 1)
        is_device = index == 0 and _WINDOWS_DEVICE.match(name)
        if char in _PLAIN and not (char == "." and at_edge) and not is_device:
            parts.append(char)
        elif "A" <= char <= "Z":
            parts.append(f"!{char.lower()}")
        else:
            parts.extend(f"~{byte:02x}" for byte in char.encode(errors="surrogatepass"))
    return "".join(parts)


def unescape(text: str) -> str:
    """Undoes `escape`."""
    text = re.sub(r"!([a-z])", lambda match: match[1].upper(), text)
    return unquote(text.replace("~", "%"), errors="surrogatepass")


def _folded(part: str) -> str:
    """Breaks a long part into folders, since a file name holds 255 bytes."""
    return FOLD.join(part[i : i + _LONGEST_PART] for i in range(0, len(part), _LONGEST_PART))


def prefix_of(suite: str, machine: str | None = None, kind: RefKind | None = None) -> str:
    """How the keys of a suite begin, or those of one of its machines and kinds of ref."""
    parts = (_folded(escape(part)) for part in (suite, machine, kind) if part)
    return RUNS + "".join(f"{part}/" for part in parts)


def day_of(commit_time: int) -> str:
    """The part of a key that follows `prefix_of`, for all commits of one day."""
    date, _, _ = iso(commit_time).partition("T")
    month, _, day = date.rpartition("-")
    return f"{month}/{day}-"


def key_of(run: Run) -> str:
    if run.commit is None or run.commit_time is None:
        raise InputError("the run has no commit; give --commit, and --commit-time without a clone")
    _, _, clock = iso(run.commit_time).partition("T")
    time = clock.removesuffix("Z").replace(":", "")
    name = f"{time}_{run.commit}_{run.hardware.hardware_class}_{run.outcome}_{escape(run.id)}"
    if run.ref.kind != "default" and run.ref.name:
        name += f"@{escape(run.ref.name)}"
    bucket = day_of(run.commit_time) + digest(run.commit, run.id, length=1)
    key = f"{prefix_of(run.suite, run.machine, run.ref.kind)}{bucket}/{_folded(name)}{SUFFIX}"
    if len(key) > _LONGEST_KEY:
        raise InputError(
            f"suite, machine, branch and run id make a key of {len(key)} bytes, and the limit "
            f"is {_LONGEST_KEY}; shorten the suite or the machine's name"
        )
    return key


def is_object(key: str) -> bool:
    """Whether a key can be one of ours, and is not left by a file manager or a sync tool."""
    return key.endswith(SUFFIX) and not key.rpartition("/")[2].startswith(".")


def parse_key(key: str) -> StoredRun | None:
    """What a key says of its run, or None if it is no run's key."""
    found = _KEY.fullmatch(key.replace(FOLD, ""))
    if not found:
        return None
    time = found["time"]
    try:
        return StoredRun(
            key=key,
            id=unescape(found["id"]),
            suite=unescape(found["suite"]),
            machine=unescape(found["machine"]),
            ref=Ref(found["kind"], unescape(found["ref"] or "")),  # type: ignore[arg-type]
            commit=found["commit"],
            commit_time=from_iso(
                f"{found['month']}-{found['day']}T{time[:2]}:{time[2:4]}:{time[4:]}"
            ),
            hardware_class=found["hardware"],
            outcome=found["outcome"],  # type: ignore[arg-type]
        )
    except ValueError:
        return None
