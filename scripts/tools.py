"""Installs what the tests need into .venv and .tools. Standard library only."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "bootstrap"))

import launch as launch  # noqa: E402

TOOLS, VENV = ROOT / ".tools", ROOT / ".venv"
CONDA = TOOLS / "conda"
LNT = TOOLS / "lnt"  # an environment of its own, as it needs old libraries
OPENAPI = TOOLS / "github-openapi.json"
OPENAPI_PACKAGE = "@octokit/openapi@24.0.0"

# What is needed, and its package for conda-forge, Homebrew and apt.
PACKAGES = {
    "act": ("act", "act", None),
    "actionlint": ("actionlint", "actionlint", None),
    "minio": ("minio-server", "minio", None),
    "go": ("go-nocgo", "go", "golang-go"),
    "git-lfs": ("git-lfs", "git-lfs", "git-lfs"),
    "cargo": ("rust", "rust", "cargo"),
    "criterion": (None, None, "librust-criterion-dev"),
    "hyperfine": ("hyperfine", "hyperfine", "hyperfine"),
    "chromium": (None, None, "chromium"),
    "npm": ("nodejs", "node", "npm"),
    "cmake": ("cmake", "cmake", "cmake"),
    "make": ("make", "make", "make"),
    "c++": ("cxx-compiler", None, "g++"),
    "libbenchmark": ("benchmark", "google-benchmark", "libbenchmark-dev"),
    "libgtest": ("gtest", "googletest", "libgtest-dev"),
    "libCatch2": ("catch2", "catch2", "libcatch2-dev"),
}
HEADERS = {
    "libbenchmark": "benchmark/benchmark.h",
    "libgtest": "gtest/gtest.h",
    "libCatch2": "catch2/catch_version.hpp",
}


def environment() -> dict[str, str]:
    env = dict(os.environ, BENCHYARD_OPENAPI=str(OPENAPI), BENCHYARD_CACHE=str(TOOLS))
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start thousands of Pythons
    env["BENCHYARD_LNT"] = str(LNT / "bin" / "lnt")
    env["PATH"] = os.pathsep.join((str(VENV / "bin"), env["PATH"], str(CONDA / "bin")))
    brew = shutil.which("brew")
    for prefix in (CONDA, *([Path(brew).parent.parent] if brew else [])):
        if any((prefix / "include" / header).exists() for header in HEADERS.values()):
            env["CPPFLAGS"] = f"-I{prefix}/include"
            env["LDFLAGS"] = f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib"
    return env


def has(name: str) -> bool:
    env = environment()
    if name == "criterion":
        return any(Path("/usr/share/cargo/registry").glob("criterion-[0-9]*"))
    if name not in HEADERS:
        return shutil.which(name, path=env["PATH"]) is not None
    command = ["c++", *env.get("CPPFLAGS", "").split(), "-E", "-x", "c++", "-"]
    source = f"#include <{HEADERS[name]}>\n".encode()
    return (
        has("c++")
        and not subprocess.run(command, input=source, env=env, capture_output=True).returncode
    )


def installers() -> list[list[list[str]]]:
    """The commands that install packages, for each column of PACKAGES; none if it is absent."""
    search = os.pathsep.join((os.environ["PATH"], os.path.join(os.environ.get("CONDA", ""), "bin")))
    conda = next(
        filter(None, (shutil.which(n, path=search) for n in ("micromamba", "mamba", "conda"))), None
    )
    verb = "install" if (CONDA / "conda-meta").is_dir() else "create"
    flags = ["--quiet", "--yes", "--prefix", str(CONDA), "--override-channels", "-c", "conda-forge"]
    apt = [*(["sudo"] if os.getuid() and shutil.which("sudo") else []), "apt-get", "-qq", "-y"]
    return [
        [[conda, verb, *flags]] if conda else [],
        [["brew", "install"]] if shutil.which("brew") else [],
        [[*apt, "update"], [*apt, "install", "--no-install-recommends"]]
        if shutil.which("apt-get")
        else [],
    ]


def install_programs() -> None:
    for column, commands in enumerate(installers()):
        wanted = [p for name, row in PACKAGES.items() if (p := row[column]) and not has(name)]
        if wanted and commands:
            print(f"Installing {', '.join(wanted)} with {Path(commands[-1][0]).name}", flush=True)
            for command in (*commands[:-1], [*commands[-1], *wanted]):
                subprocess.run(command, check=False)
    if missing := [name for name in PACKAGES if not has(name)]:
        print(f"Not installed: {', '.join(missing)}. micromamba or Homebrew can install them all.")


def install_libraries() -> None:
    os.environ["BENCHYARD_CACHE"] = str(TOOLS)
    uv = launch.find_uv(launch.cache_folder())
    python = str(VENV / "bin" / "python")
    if not os.path.exists(python):
        subprocess.run(
            [uv, "venv", "--quiet", "--clear", "--python", sys.executable, str(VENV)], check=True
        )
    install = [uv, "pip", "install", "--quiet", "--python", python]
    locked = ["--require-hashes", "-r", "requirements/test.txt", "-r", "requirements/uv.txt"]
    subprocess.run([*install, *locked], cwd=ROOT, check=True)
    subprocess.run([*install, "--no-deps", "--editable", "."], cwd=ROOT, check=True)
    if not (LNT / "bin" / "lnt").exists():
        subprocess.run([uv, "venv", "--quiet", "--clear", "--python", python, str(LNT)], check=True)
        install[-1] = str(LNT / "bin" / "python")
        subprocess.run([*install, "--require-hashes", "-r", "requirements/lnt.txt"], cwd=ROOT)


def fetch_openapi() -> None:
    """GitHub's description of its API, to which the tests hold their stand-in."""
    if OPENAPI.exists() or not has("npm"):
        return
    with tempfile.TemporaryDirectory() as folder:
        pack = ["npm", "pack", "--silent", OPENAPI_PACKAGE]
        subprocess.run(pack, cwd=folder, env=environment(), stdout=subprocess.DEVNULL, check=False)
        for archive in Path(folder).glob("*.tgz"):
            with tarfile.open(archive, "r|gz") as tar:
                member = next(m for m in tar if m.name == "package/generated/api.github.com.json")
                if file := tar.extractfile(member):
                    OPENAPI.write_text(json.dumps(json.load(file)))


def install() -> None:
    install_libraries()
    install_programs()
    fetch_openapi()
