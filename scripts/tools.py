"""Installs what the tests need into .venv and .tools. Standard library only."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "bootstrap"))

import launch as launch  # noqa: E402

TOOLS = ROOT / ".tools"
VENV = ROOT / ".venv"
CONDA = TOOLS / "conda"
LNT = TOOLS / "lnt"  # an environment of its own, as it needs old libraries
NOTEBOOKS = TOOLS / "notebooks"
NODE = TOOLS / "node"
NODE_PACKAGES = (
    *("jest@30.2.0", "vitest@3.2.4", "vite@6"),
    *("@actions/languageservice@0.3.61", "esbuild@0.25.12"),
)
OPENAPI = TOOLS / "github-openapi.json"
OPENAPI_PACKAGE = "@octokit/openapi@24.0.0"


class Package(NamedTuple):
    """A program's or library's name for each installer. None if that one does not have it."""

    conda: "str | None"
    brew: "str | None"
    apt: "str | None"


PACKAGES = {
    "act": Package("act", "act", None),
    "actionlint": Package("actionlint", "actionlint", None),
    "minio": Package("minio-server", "minio", None),
    "go": Package("go-nocgo", "go", "golang-go"),
    "git-lfs": Package("git-lfs", "git-lfs", "git-lfs"),
    "cargo": Package("rust", "rust", "cargo"),
    "cargo-nextest": Package("cargo-nextest", "cargo-nextest", None),
    "gh": Package("gh", "gh", "gh"),
    "criterion": Package(None, None, "librust-criterion-dev"),
    "hyperfine": Package("hyperfine", "hyperfine", "hyperfine"),
    "valgrind": Package("valgrind", None, "valgrind"),
    "addr2line": Package("binutils", None, "binutils"),
    "buildah": Package(None, None, "buildah"),
    "mmdebstrap": Package(None, None, "mmdebstrap"),
    "chromium": Package(None, None, "chromium"),
    "npm": Package("nodejs", "node", "npm"),
    "cmake": Package("cmake", "cmake", "cmake"),
    "make": Package("make", "make", "make"),
    "c++": Package("cxx-compiler", None, "g++"),
    "libbenchmark": Package("benchmark", "google-benchmark", "libbenchmark-dev"),
    "libgtest": Package("gtest", "googletest", "libgtest-dev"),
    "libCatch2": Package("catch2", "catch2", "libcatch2-dev"),
}
HEADERS = {
    "libbenchmark": "benchmark/benchmark.h",
    "libgtest": "gtest/gtest.h",
    "libCatch2": "catch2/catch_version.hpp",
}


class Stamp:
    """Remembers from which files an install was made, so that it is not made again."""

    def __init__(self, path: Path, *sources: str) -> None:
        self._path = path
        # With the project's own path, since an environment does not survive a move.
        contents = [bytes(ROOT), *((ROOT / source).read_bytes() for source in sources)]
        self._digest = hashlib.sha256(b"\0".join(contents)).hexdigest()

    def is_current(self) -> bool:
        return self._path.exists() and self._path.read_text() == self._digest

    def write(self) -> None:
        self._path.write_text(self._digest)


def environment() -> dict[str, str]:
    """The environment of the linters and the tests."""
    env = dict(os.environ, BENCHYARD_OPENAPI=str(OPENAPI), BENCHYARD_CACHE=str(TOOLS))
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start thousands of Pythons
    env["BENCHYARD_LNT"] = str(LNT / "bin" / "lnt")
    env["PATH"] = os.pathsep.join((str(VENV / "bin"), env["PATH"], str(CONDA / "bin")))
    prefixes = [CONDA]
    if brew := shutil.which("brew"):
        prefixes.append(Path(brew).parent.parent)
    for prefix in prefixes:
        if any((prefix / "include" / header).exists() for header in HEADERS.values()):
            env["CPPFLAGS"] = f"-I{prefix}/include"
            env["LDFLAGS"] = f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib"
    return env


def is_installed(name: str) -> bool:
    """Whether this key of PACKAGES is there, whoever installed it."""
    env = environment()
    if name == "criterion":
        return any(Path("/usr/share/cargo/registry").glob("criterion-[0-9]*"))
    if name not in HEADERS:
        return shutil.which(name, path=env["PATH"]) is not None
    if not is_installed("c++"):
        return False
    command = ["c++", *env.get("CPPFLAGS", "").split(), "-E", "-x", "c++", "-"]
    source = f"#include <{HEADERS[name]}>\n".encode()
    return subprocess.run(command, input=source, env=env, capture_output=True).returncode == 0


def find_conda() -> "str | None":
    search = os.pathsep.join((os.environ["PATH"], os.path.join(os.environ.get("CONDA", ""), "bin")))
    for name in ("micromamba", "mamba", "conda"):
        if found := shutil.which(name, path=search):
            return found
    return None


def install_with_conda(packages: list[str]) -> None:
    if conda := find_conda():
        verb = "install" if (CONDA / "conda-meta").is_dir() else "create"
        flags = ["--quiet", "--yes", "--prefix", str(CONDA), "--override-channels"]
        print(f"Installing {', '.join(packages)} with {Path(conda).name}", flush=True)
        subprocess.run([conda, verb, *flags, "-c", "conda-forge", *packages])


def install_with_brew(packages: list[str]) -> None:
    if shutil.which("brew"):
        print(f"Installing {', '.join(packages)} with brew", flush=True)
        subprocess.run(["brew", "install", *packages])


def install_with_apt(packages: list[str]) -> None:
    if shutil.which("apt-get"):
        apt = ["apt-get", "-qq", "-y"]
        if os.getuid() != 0 and shutil.which("sudo"):
            apt.insert(0, "sudo")
        print(f"Installing {', '.join(packages)} with apt-get", flush=True)
        subprocess.run([*apt, "update"])
        subprocess.run([*apt, "install", "--no-install-recommends", *packages])


def install_packages() -> None:
    """Asks each installer in turn for what is still missing."""
    installers = {"conda": install_with_conda, "brew": install_with_brew, "apt": install_with_apt}
    missing = [name for name in PACKAGES if not is_installed(name)]
    for installer, install in installers.items():
        offered = [getattr(PACKAGES[name], installer) for name in missing]
        if any(offered):
            install([package for package in offered if package])
            missing = [name for name in missing if not is_installed(name)]
    if missing:
        print(f"Not installed: {', '.join(missing)}. micromamba or Homebrew can install them all.")


def find_uv() -> str:
    """The uv on PATH, or else a copy of our own."""
    if found := shutil.which("uv"):
        return found
    os.environ["BENCHYARD_CACHE"] = str(TOOLS)
    return str(launch.libraries(launch.cache_folder(), "uv") / "bin" / "uv")


def uv(*arguments: str) -> None:
    subprocess.run([find_uv(), "--quiet", *arguments], cwd=ROOT, check=True)


def install_locked(folder: Path, *lock_files: str) -> None:
    """Makes the virtual environment if there is none, and fills it."""
    if not (folder / "bin" / "python").exists():
        uv("venv", "--clear", "--python", sys.executable, str(folder))
    requirements = [f"--requirement={path}" for path in lock_files]
    uv("pip", "install", "--python", str(folder), "--require-hashes", *requirements)


def install_libraries() -> None:
    """Fills .venv, unless it was filled from the same lock files and pyproject.toml."""
    lock_files = ("requirements/test.txt", "requirements/uv.txt")
    stamp = Stamp(VENV / "libraries.stamp", "pyproject.toml", *lock_files)
    if stamp.is_current() and (VENV / "bin" / "python").exists():
        return
    install_locked(VENV, *lock_files)
    uv("pip", "install", "--python", str(VENV), "--no-deps", "--editable", ".")
    stamp.write()


def install_apart(folder: Path) -> None:
    """Installs the libraries that have the folder's name into an environment of their own.

    Without them only their own tests are lost, so a failure is no reason to stop.
    """
    try:
        install_locked(folder, f"requirements/{folder.name}.txt")
    except subprocess.CalledProcessError:
        print(f"Not installed: {folder.name}.")


def install_node_packages() -> None:
    if is_installed("npm"):
        flags = ["--silent", "--no-package-lock", "--no-audit", "--prefix", str(NODE)]
        subprocess.run(["npm", "install", *flags, *NODE_PACKAGES], env=environment())


def fetch_openapi() -> None:
    """Downloads GitHub's description of its API, to which the tests hold their stand-in."""
    if OPENAPI.exists() or not is_installed("npm"):
        return
    with tempfile.TemporaryDirectory() as folder:
        pack = ["npm", "pack", "--silent", OPENAPI_PACKAGE]
        subprocess.run(pack, cwd=folder, env=environment(), stdout=subprocess.DEVNULL)
        archive = next(Path(folder).glob("*.tgz"), None)
        if archive is None:
            return
        with tarfile.open(archive, "r|gz") as tar:
            member = next(m for m in tar if m.name == "package/generated/api.github.com.json")
            if file := tar.extractfile(member):
                OPENAPI.write_text(json.dumps(json.load(file)))


def install_programs(*, retry_missing: bool) -> None:
    """Installs what the tests above tests/unit need.

    Some programs cannot be had on some machines. Without `retry_missing`, an earlier try with the
    same lists stands.
    """
    lists = ("scripts/tools.py", "requirements/lnt.txt", "requirements/notebooks.txt")
    stamp = Stamp(TOOLS / "programs.stamp", *lists)
    if stamp.is_current() and not retry_missing:
        return
    TOOLS.mkdir(exist_ok=True)
    install_apart(LNT)
    install_apart(NOTEBOOKS)
    install_packages()
    install_node_packages()
    fetch_openapi()
    stamp.write()
