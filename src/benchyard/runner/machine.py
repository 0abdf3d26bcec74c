"""What this machine is."""

import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from benchyard.model.run import Hardware

_SYSTEMS = {"darwin": "macos"}
_ARCHITECTURES = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "i386": "x86", "i686": "x86"}


def default_machine() -> str:
    """The system and architecture, as in `linux-x64`. A host name changes with each hosted job."""
    system = platform.system().lower()
    return f"{_SYSTEMS.get(system, system)}-{_architecture()}"


def is_this_host(name: str) -> bool:
    return name.lower().partition(".")[0] == platform.node().lower().partition(".")[0]


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def describe() -> Hardware:
    import psutil

    return Hardware(
        cpu=" ".join(_cpu_model().split()) or None,
        cores=os.cpu_count(),
        memory_bytes=psutil.virtual_memory().total,
        os=f"{platform.system()} {platform.release()}",
        arch=_architecture(),
    )


def _architecture() -> str:
    name = platform.machine().lower()
    return _ARCHITECTURES.get(name, name)


def _cpu_model() -> str:
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "win32":
            import winreg

            path = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
                model, _ = winreg.QueryValueEx(key, "ProcessorNameString")
                return str(model)
        elif sys.platform == "darwin":
            ask = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(ask, env={}, text=True, timeout=10)
        else:
            return cpu_in(Path("/proc/cpuinfo").read_text(errors="replace"))
    return ""


def cpu_in(cpuinfo: str) -> str:
    """The first processor's model. Arm servers give only the numbers of the maker and the part."""
    lines = re.findall(r"^([^:\n]+?)\s*:[ \t]*(.*)$", cpuinfo, re.MULTILINE)
    fields = dict(reversed(lines))  # the first of each name wins
    numbers = [
        f"{name} {fields[name]}" for name in ("CPU implementer", "CPU part") if name in fields
    ]
    return str(fields.get("model name") or fields.get("cpu") or ", ".join(numbers))
