"""NVIDIA cards as files, which fixtures/nvml.c serves to the real NVML binding."""

import os
import subprocess
from pathlib import Path

from benchyard.model import runfile
from support import FIXTURES
from support.cli import COMMAND, Result
from support.programs import need

NVIDIA_SMI = """#!/bin/sh
[ "$1" = -q ] && exec echo "Attached GPUs: $(cat "$STAND_IN_GPUS/count")"
[ -e "$STAND_IN_GPUS/not_root" ] && echo "The current user does not have permission" && exit 4
echo "$*" >> "$STAND_IN_GPUS/calls"
"""


def compile_nvml(folder, *flags):
    command = [need("cc"), "-shared", "-fPIC", *flags, FIXTURES / "nvml.c"]
    subprocess.run([*command, "-o", folder / "libnvidia-ml.so.1"], check=True)
    return folder


def script(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text if text.startswith("#!") else f"#!/usr/bin/env bash\n{text}\n")
    Path(path).chmod(0o755)


class Gpus:
    """A benchmark changes its own card by writing to `$STAND_IN_GPUS/<index>/<what>`."""

    def __init__(self, library, folder, monkeypatch):
        self.folder, self.count = folder, 0
        script(folder / "bin" / "nvidia-smi", NVIDIA_SMI)
        script(folder / "bin" / "sudo", "exit 1")
        self.set("", count=0, driver="590.48.01", cuda=13010)
        monkeypatch.setenv("STAND_IN_GPUS", str(folder))
        monkeypatch.setenv("LD_LIBRARY_PATH", str(library), prepend=os.pathsep)
        monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
        monkeypatch.setenv("BENCHYARD_LOCK_DIR", str(folder / "locks"))
        monkeypatch.setenv("ROCM_PATH", str(folder / "no-rocm"))
        for name in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
            monkeypatch.delenv(name, raising=False)

    def set(self, where, **values):
        """None makes an answer unsupported."""
        (self.folder / str(where)).mkdir(parents=True, exist_ok=True)
        for name, value in values.items():
            path = self.folder / str(where) / name
            if value is None:
                path.unlink(missing_ok=True)
            else:
                path.with_suffix(".new").write_text(str(value))
                path.with_suffix(".new").replace(path)

    def add(self, name="NVIDIA H100", **values):
        usual = {"memory": 80 << 30, "clock": 1980, "temperature": 40, "power": 90_000}
        usual.update(utilisation=0, mask=0, processes="", uuid=f"GPU-{self.count}{self.count}aa-01")
        self.set(self.count, name=name, **{**usual, **values})
        self.count += 1
        self.set("", count=self.count)

    @property
    def calls(self):
        path = self.folder / "calls"
        return path.read_text().splitlines() if path.exists() else []


def start(*arguments, output="run.jsonl"):
    """In a process of its own, as a library is loaded only once."""
    command = [*COMMAND, "run", "--gpu", "--json", "--output", output, *map(str, arguments)]
    with open(f"{output}.log", "w") as log:
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
    child.log, child.output = Path(f"{output}.log"), Path(output)
    return child


def finish(child, code=0):
    out = child.communicate(timeout=120)[0]
    result = Result(child.returncode, out, child.log.read_text()).expect(code)
    if child.output.exists():
        result.run = runfile.decode(child.output.read_text(), strict=True)
    return result


def on_gpu(*arguments, code=0):
    return finish(start(*arguments), code)
