"""Installs the actions' libraries once, then runs an entrypoint. Standard library only.

    python -I -S launch.py ENTRYPOINT     run one
    python -I -S launch.py --install      fill the cache and stop

-I and -S keep the job's packages and PYTHON* settings away from us, and we change nothing of the
job's. Each set of libraries is built under a private name and renamed into place, so jobs that
share a machine need no lock, and a killed job leaves nothing that looks finished.
"""

import hashlib
import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
REQUIREMENTS = ROOT / "requirements"
ON_DEMAND = {"boto3": "s3", "botocore": "s3", "duckdb": "sql", "plotly": "site"}
"""The file of requirements for each library that is installed only when it is imported."""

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


def cached(cache: Path, name: str, install: Callable[[Path, Path], None]) -> Path:
    """The folder that holds requirements/NAME.txt, for this Python."""
    requirements = REQUIREMENTS / f"{name}.txt"
    python = f"{sys.implementation.cache_tag} {sysconfig.get_platform()} {sys.base_prefix}"
    mark = hashlib.sha256(python.encode() + requirements.read_bytes()).hexdigest()[:16]
    folder = cache / f"{name}-{mark}"
    if not folder.is_dir():
        print(f"Installing benchyard's libraries ({name})", flush=True)
        with tempfile.TemporaryDirectory(prefix="unfinished-", dir=cache) as scratch:
            draft = Path(scratch, "libraries")
            install(requirements, draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():  # otherwise another job was quicker
                    raise
    return folder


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


def find_uv(cache: Path) -> str:
    """The uv on PATH, or else a copy of our own."""
    if found := shutil.which("uv"):
        return found
    folder = cached(cache, "uv", with_pip)
    search = os.pathsep.join(str(folder / name) for name in ("bin", "Scripts"))
    return shutil.which("uv", path=search) or "uv"


def libraries(cache: Path, name: str) -> Path:
    """The folder with a set of libraries, which is installed if need be."""

    def with_uv(requirements: Path, target: Path) -> None:
        uv = find_uv(cache)
        ours = ["--python", sys.executable, "--cache-dir", str(target.parent / "downloads")]
        try:
            call([uv, "pip", *arguments(requirements, target), *ours], target.parent)
        except (SetupError, OSError):  # pip may know of a mirror or a certificate that uv does not
            shutil.rmtree(target, ignore_errors=True)
            with_pip(requirements, target)

    return cached(cache, name, with_uv)


def installed(name: str) -> Path:
    """Calls `libraries`, and ends the step with an annotation if that fails."""
    try:
        return libraries(cache_folder(), name)
    except (SetupError, OSError) as error:
        said = str(error).replace("%", "%25").replace("\r", "").replace("\n", "%0A")
        print(f"::error::benchyard could not install its libraries: {said}")
        sys.exit(_SERVICE_FAILED)


class Installer:
    """Installs a heavy library when it is first imported, so only jobs that use it pay for it."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name == "py_spy":
            # It has no wheel for some systems, and a verdict must not fail for want of a profile.
            with suppress(SetupError, OSError):
                sys.path.append(str(libraries(cache_folder(), "profile")))
        if name not in ON_DEMAND:
            return None
        sys.path.append(str(installed(ON_DEMAND[name])))
        return PathFinder.find_spec(name)


def main() -> None:
    known = sorted(path.stem for path in (ROOT / "entrypoints").glob("[a-z]*.py"))
    name = sys.argv[1] if len(sys.argv) == 2 else ""
    if name not in (*known, "--install"):
        print(f"Name one entrypoint: {', '.join(known)}", file=sys.stderr)
        sys.exit(_WRONG_CALL)
    sys.path[:0] = map(str, (ROOT / "entrypoints", ROOT / "src", installed("action")))
    if name == "--install":
        for part in set(ON_DEMAND.values()):
            installed(part)
    else:
        sys.meta_path.append(Installer())
        # With `uses: ./`, our source lies in the job's work tree, where no bytecode belongs.
        sys.pycache_prefix = str(cache_folder() / "bytecode")
        runpy.run_path(str(ROOT / "entrypoints" / f"{name}.py"), run_name="__main__")


if __name__ == "__main__":
    main()
