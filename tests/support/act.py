"""Runs a project's workflow under act, against the stand-in GitHub."""

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import ROOT
from support.github import token
from support.programs import clean_copy, need
from support.repos import Repo

STAND_INS = ROOT / "tests" / "support" / "stand_ins"
LABELS = ("ubuntu-latest", "self-hosted")


@dataclass
class Ran:
    code: int
    log: str
    summary: str
    artifacts: Path
    jobs: dict
    """How each ended, by its id."""


class Act:
    """Serves this project as OWNER/benchyard@v1."""

    def __init__(self, project, folder):
        self.program, self.project, self.folder = need("act"), project, folder
        self.benchyard = clean_copy(folder / "benchyard")
        published = Repo.create(clean_copy(folder / "published"))
        published.commit()
        mirror = project.github.add_repository("OWNER/benchyard")
        mirror.git("fetch", "--quiet", str(published.path), "main:refs/tags/v1")
        # The examples install packages, which the machine of the tests already has.
        self.bin = folder / "bin"
        self.bin.mkdir()
        (self.bin / "sudo").write_text("#!/bin/sh\n")
        (self.bin / "sudo").chmod(0o755)

    def _repositories(self):
        yield f"OWNER/benchyard@v1={self.benchyard}"
        places = (self.project.repo.path, self.benchyard)
        text = "".join(p.read_text() for at in places for p in at.glob(".github/workflows/*.yml"))
        for action, name in set(re.findall(r"uses: ([\w-]+/([\w-]+)@[\w.]+)", text)):
            if (STAND_INS / name).is_dir():
                yield f"{action}={STAND_INS / name}"

    def run(
        self, event, code=0, *, kind="write", secrets=None, variables=None, env=None, workflow=None
    ):
        job = Path(tempfile.mkdtemp(dir=self.folder))
        (job / "artifacts").mkdir()
        env = {
            **event.environment(self.project.github),
            "ARTIFACTS": job / "artifacts",
            **(env or {}),
        }
        options = {
            "-P": [f"{label}=-self-hosted" for label in LABELS],
            "--local-repository": self._repositories(),
            "--env": [f"{name}={value}" for name, value in env.items()],
            "-s": [f"{k}={v}" for k, v in {"GITHUB_TOKEN": token(kind), **(secrets or {})}.items()],
            "--var": [f"{name}={value}" for name, value in (variables or {}).items()],
            "-W": [f".github/workflows/{workflow}"] if workflow else [],
            "-e": [event.write(job / "event.json")],
            "--action-cache-path": [job / "cache"],
            "--artifact-server-addr": ["127.0.0.1"],
            "--cache-server-addr": ["127.0.0.1"],
            "--container-daemon-socket": ["-"],
        }
        command = [self.program, event.name, "--json", "--action-offline-mode", "--no-cache-server"]
        command += ["--no-skip-checkout"]
        command += [word for flag, values in options.items() for v in values for word in (flag, v)]
        outer = {k: v for k, v in os.environ.items() if not k.startswith("AWS_")}
        outer.update(
            ACT_DISABLE_VERSION_CHECK="1",
            AWS_EC2_METADATA_DISABLED="true",
            PATH=f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            XDG_CONFIG_HOME=str(job / "config"),
            XDG_CACHE_HOME=str(job / "cache"),
        )
        outer.pop("PYTHONDONTWRITEBYTECODE", None)
        done = subprocess.run(
            command, cwd=self.project.repo.path, env=outer, capture_output=True, text=True
        )
        lines = [
            json.loads(line) if line.startswith("{") else {"msg": line}
            for line in (done.stdout + done.stderr).splitlines()
        ]
        log = "\n".join(line.get("msg", "").rstrip() for line in lines)
        summaries = [line["content"] for line in lines if line.get("command") == "summary"]
        assert done.returncode == code, log
        assert "Traceback" not in log
        assert "Skipping unsupported platform" not in log  # act would call that a success
        jobs = {line["jobID"]: line["jobResult"] for line in lines if "jobResult" in line}
        return Ran(done.returncode, log, "".join(dict.fromkeys(summaries)), job / "artifacts", jobs)
