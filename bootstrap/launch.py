"""Installs the libraries that a job uses, once, then runs an entrypoint. Standard library only.

    python -I -S launch.py ENTRYPOINT     run one
    python -I -S launch.py --install      fill the cache with all of them and stop

-I and -S keep the job's packages and PYTHON* settings away from us, and we change nothing of the
job's. Each set of libraries is built under a private name and renamed into place, so jobs that
share a machine need no lock, and a killed job leaves nothing that looks finished.
"""

import hashlib
import os
import platform
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
REQUIREMENTS = ROOT / "requirements"
ALWAYS = "action"
ON_DEMAND = {
    "boto3": "s3",
    "botocore": "s3",
    "duckdb": "sql",
    "github": "http",
    "jsonschema": "schema",
    "plotly": "site",
    "pynvml": "gpu",
    "requests": "http",
    "urllib3": "http",
}
"""The file of requirements for each library that is installed only if the job uses it."""

_USUALLY_IMPORTED = {
    "collect": ("http", "schema"),
    "dashboard": ("site", "sql"),
    "detect": ("http",),
    "dispatch": ("http", "schema"),
    "fetch": ("http",),
    "report": ("http", "schema"),
    "run-gpu": ("gpu",),
    "run-shard": ("schema",),
    "tests": ("http",),
}
_COMMENTING = ("root", "compare")

_WRONG_CALL = 2
_SERVICE_FAILED = 3
_LONGEST_ERROR = 2000

# The job's own wishes for its Python, which must not redirect our install.
_REDIRECTS = {
    "PIP_CONSTRAINT",
    "PIP_NO_BINARY",
    "PIP_PREFIX",
    "PIP_REQUIRE_VIRTUALENV",
    "PIP_TARGET",
    "PIP_USER",
    "PYTHONHOME",
    "PYTHONPATH",
    "UV_CONSTRAINT",
    "UV_EXCLUDE_NEWER",
    "UV_MANAGED_PYTHON",
    "UV_OVERRIDE",
    "UV_PYTHON",
    "UV_SYSTEM_PYTHON",
    "VIRTUAL_ENV",
}
# How the names of variables begin that may hold a secret, which an installer must not see.
_SECRET = (
    "INPUT_",
    "ACTIONS_",
    "AWS_",
    "GITHUB_TOKEN",
    "GH_",
    "CLICKHOUSE_",
    "LNT_",
    "ONLYOFFICE_",
)


class SetupError(Exception):
    """The libraries cannot be installed. The text says why."""


def cache_folder() -> Path:
    """The first writable place for our libraries. Users of one machine do not share it."""
    names = ("BENCHYARD_CACHE", "RUNNER_TOOL_CACHE", "RUNNER_TEMP")
    places = [Path(os.environ[name]) for name in names if os.environ.get(name)]
    user = os.getuid() if hasattr(os, "getuid") else "user"
    for place in (*places, Path("~/.cache").expanduser()):
        folder = place.absolute() / f"benchyard-{user}"
        try:
            folder.mkdir(mode=0o755, parents=True, exist_ok=True)
        except OSError:
            continue
        if os.access(folder, os.W_OK):
            return folder
    raise SetupError("there is no folder to install into; set BENCHYARD_CACHE to a writable one")


def this_python() -> str:
    """All that decides which wheels load here. Job containers share the runner's tool cache."""
    c_library = " ".join(platform.libc_ver()) if sys.platform == "linux" else ""
    interface = (sys.implementation.cache_tag, EXTENSION_SUFFIXES[0])
    return f"{interface} {sysconfig.get_platform()} {c_library} {sys.base_prefix}"


def folder_for(cache: Path, name: str) -> Path:
    """Where requirements/NAME.txt is installed for this Python."""
    wanted = this_python().encode() + (REQUIREMENTS / f"{name}.txt").read_bytes()
    return cache / f"{name}-{hashlib.sha256(wanted).hexdigest()[:16]}"


def call(command: list[str], folder: Path) -> None:
    """Runs an installer, without the job's secrets and its settings for Python."""
    env = {k: v for k, v in os.environ.items() if k not in _REDIRECTS and not k.startswith(_SECRET)}
    if "PIP_INDEX_URL" in env and not env.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}:
        env["UV_DEFAULT_INDEX"] = env["PIP_INDEX_URL"]
    done = subprocess.run(
        command,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise SetupError((done.stderr or done.stdout).strip()[-_LONGEST_ERROR:])


def arguments(requirements: Path, target: Path) -> list[str]:
    """The arguments for an install, which pip and `uv pip` share."""
    flags = ["--quiet", "--require-hashes", "--no-deps", "--only-binary", ":all:"]
    return ["install", *flags, "--target", str(target), "-r", str(requirements)]


def with_pip(requirements: Path, target: Path) -> None:
    """Installs with the Python's pip, or else the copy that it carries for ensurepip."""
    carried = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled").glob("pip-*.whl")
    flags = [*arguments(requirements, target), "--no-compile", "--disable-pip-version-check"]
    pips = [["-m", "pip"]] + [[str(wheel / "pip")] for wheel in carried]
    for pip in pips:
        try:
            return call([sys.executable, *pip, *flags], target.parent)
        except SetupError as error:
            if "No module named pip" not in str(error):
                raise
    raise SetupError(
        f"{sys.executable} has no pip, and uv is not on PATH. Install either (python3-pip on "
        "Debian and Ubuntu), or put an actions/setup-python step first."
    )


def install(requirements: Path, target: Path) -> None:
    """Installs with the job's uv, or else with pip. To fetch uv would take as long as pip does."""
    if uv := shutil.which("uv"):
        ours = ["--python", sys.executable, "--cache-dir", str(target.parent / "downloads")]
        try:
            call([uv, "pip", *arguments(requirements, target), *ours], target.parent)
            return
        except (SetupError, OSError):  # pip may know of a mirror or a certificate that uv does not
            shutil.rmtree(target, ignore_errors=True)
    with_pip(requirements, target)


def libraries(cache: Path, name: str) -> Path:
    """The folder with a set of libraries, which is installed if need be."""
    folder = folder_for(cache, name)
    if not folder.is_dir():
        sys.stdout.write(f"Installing benchyard's libraries ({name})\n")
        sys.stdout.flush()
        with tempfile.TemporaryDirectory(prefix="unfinished-", dir=cache) as scratch:
            draft = Path(scratch, "libraries")
            install(REQUIREMENTS / f"{name}.txt", draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():  # otherwise another job was quicker
                    raise
    return folder


def side_by_side(cache: Path, names: Sequence[str]) -> list[Path]:
    """The folders of several sets, which are installed at the same time."""
    with ThreadPoolExecutor(len(names)) as pool:
        return list(pool.map(partial(libraries, cache), names))


def likely_sets(entrypoint: str) -> list[str]:
    """The sets that this job will probably import. One that is not listed comes later, alone."""
    names = {ALWAYS, *_USUALLY_IMPORTED.get(entrypoint, ())}
    is_pull = os.environ.get("GITHUB_EVENT_NAME") in ("pull_request", "merge_group")
    if is_pull and entrypoint in _COMMENTING:
        names.add("http")
    if os.environ.get("INPUT_STORE", "").startswith("s3://"):
        names.add("s3")
    if os.path.exists("benchyard.toml"):
        names.add("schema")
    return sorted(names)


@contextmanager
def ending_the_step_on_failure() -> Iterator[None]:
    """Turns a failed install into an annotation and an exit code."""
    try:
        yield
    except (SetupError, OSError) as error:
        said = str(error).replace("%", "%25").replace("\r", "").replace("\n", "%0A")
        print(f"::error::benchyard could not install its libraries: {said}")
        sys.exit(_SERVICE_FAILED)


class Installer:
    """Installs a library when it is first imported, so only jobs that use it pay for it."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name == "py_spy":
            # It has no wheel for some systems, and a verdict must not fail for want of a profile.
            with suppress(SetupError, OSError):
                sys.path.append(str(libraries(cache_folder(), "profile")))
        if name not in ON_DEMAND:
            return None
        with ending_the_step_on_failure():
            sys.path.append(str(libraries(cache_folder(), ON_DEMAND[name])))
        return PathFinder.find_spec(name)


def load_our_code(entrypoint: str) -> None:
    """Imports the entrypoint's command while the installers run, as far as it needs no library."""
    with suppress(ImportError):
        import_module(f"benchyard.commands.{entrypoint.replace('-', '_')}")


def main() -> None:
    known = sorted(path.stem for path in (ROOT / "entrypoints").glob("[a-z]*.py"))
    name = sys.argv[1] if len(sys.argv) == 2 else ""
    if name not in (*known, "--install"):
        print(f"Name one entrypoint: {', '.join(known)}", file=sys.stderr)
        sys.exit(_WRONG_CALL)
    with ending_the_step_on_failure():
        cache = cache_folder()
        if name == "--install":
            side_by_side(cache, sorted({ALWAYS, *ON_DEMAND.values()}))
            return
        # Our source may lie in the job's work tree, where no bytecode belongs. A folder of its own
        # means compiling the standard library anew, which pays only if the machine is used again.
        if folder_for(cache, ALWAYS).is_dir():
            sys.pycache_prefix = str(cache / "bytecode")
        else:
            sys.dont_write_bytecode = True
        sys.path[:0] = map(str, (ROOT / "entrypoints", ROOT / "src"))
        with ThreadPoolExecutor() as pool:
            folders = pool.map(partial(libraries, cache), likely_sets(name))
            load_our_code(name)
        sys.path += map(str, folders)
    sys.meta_path.append(Installer())
    runpy.run_path(str(ROOT / "entrypoints" / f"{name}.py"), run_name="__main__")


if __name__ == "__main__":
    main()
