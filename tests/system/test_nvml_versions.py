"""Old and new NVIDIA drivers and bindings give the same reading of a card."""

import pickle
import subprocess
import sys

import pytest

from benchyard.runner.gpu.device import Reading
from support.gpus import compile_nvml

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="GPUs are supported on Linux")

READ = """
import pickle, sys, pynvml
for name in sys.argv[1:]:
    vars(pynvml).pop(name, None)
from benchyard.runner.gpu.nvidia import Nvidia
driver = Nvidia()
sys.stdout.buffer.write(pickle.dumps(driver.read(driver.devices[0])))
"""
NOT_IN_12_535 = ("nvmlDeviceGetTemperatureV", "nvmlDeviceGetComputeRunningProcesses_v2")


def reading(*not_in_binding):
    """In a process of its own, as a library is loaded only once."""
    return pickle.loads(subprocess.check_output([sys.executable, "-c", READ, *not_in_binding]))


@pytest.mark.parametrize(
    ("flags", "not_in_binding"),
    [
        pytest.param(["-DONLY_OLD"], (), id="old driver"),
        pytest.param(["-DONLY_NEW"], (), id="driver without the deprecated"),
        pytest.param(["-DREFUSES_NEW=25"], (), id="driver that wants another version"),
        pytest.param(["-DREFUSES_NEW=26"], (), id="driver that answers deprecated"),
        pytest.param([], NOT_IN_12_535, id="oldest binding"),
    ],
)
def test_every_sensor_is_read(gpus, tmp_path, monkeypatch, flags, not_in_binding):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(compile_nvml(tmp_path, *flags)), prepend=":")
    gpus.add(temperature=83, mask=0x20, processes="11 12")
    assert reading(*not_in_binding) == Reading(1980, 83, 90, 0, {"heat"}, {11, 12})


def test_limits_of_policy_are_no_throttling(gpus):
    gpus.add(mask=0x2 | 0x10 | 0x100 | 0x200 | 0x400)
    assert reading() == Reading(1980, 40, 90, 0, set(), set())
