"""Our image: built by buildah on a stand-in for its base, or else replayed into a folder.

No test may ask a registry. So the base is this machine's release of Debian with Debian's Python,
under the name in the Dockerfile's FROM.
"""

import hashlib
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from support import ROOT
from support.programs import need

DOCKERFILE = ROOT / "Dockerfile"
_APT_SOURCES = (Path("/etc/apt/sources.list.d/debian.sources"), Path("/etc/apt/sources.list"))
_PATH = "/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
_PACKAGES = "python3,python3-pip,ca-certificates"
_AS_IN_A_SLIM_IMAGE = (
    *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "info", "locale", "man")),
    '--aptopt=DPkg::Post-Invoke {"rm -f /var/cache/apt/archives/*.deb /var/cache/apt/*.bin";}',
    '--aptopt=Dir::Cache::pkgcache ""',
    '--aptopt=Dir::Cache::srcpkgcache ""',
)
_WAYS_TO_A_MIRROR = ("Check-Date", "Check-Valid-Until", "http::Proxy")
_CERTIFICATES = "/etc/ssl/of-the-host.pem"


def can_build():
    """Whether buildah can run here without an engine: as root on Debian, and allowed to mount."""
    if sys.platform != "linux" or os.getuid() != 0:
        return False
    if platform.freedesktop_os_release()["ID"] != "debian":
        return False
    return subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode == 0


def base_files():
    """A tar file of the stand-in base. It is kept until its recipe changes."""
    names = [f"Acquire::{name}" for name in _WAYS_TO_A_MIRROR]
    ways = _output(["apt-config", "dump", *names]).splitlines()
    flags = ["--variant=apt", f"--include={_PACKAGES}", *_AS_IN_A_SLIM_IMAGE]
    flags += [f"--aptopt={line}" for line in ways]
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mark = hashlib.sha256(str((flags, release)).encode()).hexdigest()[:16]
    path = ROOT / ".tools" / f"base-{mark}.tar"
    if not path.exists():
        sources = next(each for each in _APT_SOURCES if each.exists())
        draft = path.with_suffix(f".{os.getpid()}.tar")
        _output([need("mmdebstrap"), *flags, release, draft, sources])
        draft.rename(path)
    return path


def _output(command):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


class Built(AbstractContextManager):
    """A container of the built image. It shares our network, and so reaches the stand-ins."""

    def __init__(self, folder, context=ROOT):
        self._folder = folder
        places = [f"--root={folder / 'storage'}", f"--runroot={folder / 'run'}"]
        self._buildah = [need("buildah"), *places, "--storage-driver=vfs"]
        self._workspace = None
        self._add_the_base()
        self.buildah("bud", "--isolation=chroot", "--pull-never", "--tag=benchyard", context)
        settings = json.loads(self.buildah("inspect", "--type=image", "benchyard"))["OCIv1"]
        assert not settings["config"].keys() & {"User", "WorkingDir"}, "GitHub sets its own"
        self._entrypoint = settings["config"]["Entrypoint"]
        self._container = self.buildah("from", "--pull-never", "benchyard")
        self.files = Path(self.buildah("mount", self._container))
        self.cache = self.files / "opt" / "benchyard" / "cache"

    def __exit__(self, *_):
        shutil.rmtree(self._folder)

    def buildah(self, *arguments):
        return _output([*self._buildah, *arguments])

    def _add_the_base(self):
        container = self.buildah("from", "scratch")
        self.buildah("add", container, base_files(), "/")
        env = {"PATH": _PATH}
        if index := os.environ.get("PIP_INDEX_URL"):
            env["PIP_INDEX_URL"] = index
        if certificates := os.environ.get("PIP_CERT"):
            self.buildah("copy", container, certificates, _CERTIFICATES)
            env["PIP_CERT"] = _CERTIFICATES
        self.buildah("config", *(f"--env={name}={x}" for name, x in env.items()), container)
        name = re.search(r"^FROM (\S+)", DOCKERFILE.read_text(), re.MULTILINE)[1]
        self.buildah("commit", "--rm", container, f"docker.io/library/{name}")

    @contextmanager
    def mounted(self, folder, inside):
        """Makes a folder the one to work in, and gives its path in the container."""
        self._workspace = [f"--volume={folder}:{inside}", f"--workingdir={inside}"]
        yield inside

    def command(self, arguments, env, shared):
        """The command that runs the entrypoint. It sees `env` and the paths in `shared`."""
        flags = ["--isolation=chroot", *self._workspace]
        flags += [f"--volume={path}:{path}" for path in shared]
        flags += [f"--env={name}={value}" for name, value in env.items()]
        return [*self._buildah, "run", *flags, self._container, "--", *self._entrypoint, *arguments]


class Replayed(AbstractContextManager):
    """The Dockerfile's COPY, ENV and RUN lines, but for apt's, carried out in a folder."""

    def __init__(self, folder):
        self.cache = folder / "cache"
        self._env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
        text = DOCKERFILE.read_text().replace("/opt/benchyard", str(folder)).replace("\\\n", "")
        for word, rest in re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE):
            if word == "COPY":
                source, target = shlex.split(rest)
                assert f"!{source}" in (ROOT / ".dockerignore").read_text().split()
                shutil.copytree(ROOT / source, target)
            elif word == "ENV":
                self._env.update([rest.split("=", 1)])
            elif word == "RUN" and not rest.startswith("apt-get"):
                subprocess.run(rest, shell=True, env={**os.environ, **self._env}, check=True)
            elif word == "ENTRYPOINT":
                self._entrypoint = json.loads(rest)
            else:
                assert word in ("FROM", "RUN"), "GitHub needs root and its own working folder"

    def __exit__(self, *_):
        pass

    @contextmanager
    def mounted(self, folder, inside):
        """Moves the working folder away for a while, and gives its path there."""
        moved = folder.rename(folder.with_name("mounted"))
        try:
            yield str(moved)
        finally:
            moved.rename(folder)

    def command(self, arguments, env, shared):
        variables = [f"{name}={value}" for name, value in {**env, **self._env}.items()]
        return ["env", "-i", *variables, *self._entrypoint, *arguments]
