"""AMD's tools, from recorded output and from scripts that answer as they do."""

import json
import sys
from pathlib import Path

import pytest

from benchyard.runner.gpu import amd_output
from benchyard.runner.gpu.device import Device, Reading
from support.data import results_text
from support.gpus import on_gpu, script
from support.programs import shared

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="GPUs are supported on Linux")

COMMAND = (
    "--command",
    f"env | grep _VISIBLE_DEVICES > seen; sleep 0.3; echo '{results_text({'a': 1})}'",
)


def recorded(name):
    return shared(f"corpus/gpu/{name}").read_text()


def test_recorded_rocm_smi():
    text = recorded("rocm-smi-4x-mi100.json")
    first, *others = amd_output.rocm_smi_devices(text)
    name = "Arcturus GL-XL [Instinct MI100]"
    assert first == Device("0", "GPU-79ccd55167a2124a", name, 34342961152, "6.3.6")
    assert len({device.uuid for device in others}) == 3
    assert amd_output.rocm_smi_reading("0", text, None) == Reading(None, 53, 36, 0)


def test_recorded_rocminfo_and_rocm_smi_agree_on_a_card():
    (card,) = amd_output.rocminfo_devices(recorded("rocminfo-rx7800xt.txt"))
    (same,) = amd_output.rocm_smi_devices(recorded("rocm-smi-rx7800xt.json"))
    assert (card.uuid, card.memory_bytes) == (same.uuid, same.memory_bytes)
    assert (card.name, card.driver, card.runtime) == ("AMD Radeon RX 7800 XT", "6.2.4", "HSA 1.13")


def test_recorded_amd_smi():
    (card,) = amd_output.amd_smi_devices(recorded("amd-smi-static-mi210.json"), "[]")
    assert card == Device("0", "amd-0", "AMD Instinct MI210", 65520 << 20, "6.14.0-24-generic")


def tool(gpus, name, answers):
    """It prints the answer whose key is among its arguments, and logs calls that set a clock."""
    cases = ""
    for number, (word, answer) in enumerate(answers.items()):
        path = gpus.folder / f"{name}-{number}"
        path.write_text(answer if isinstance(answer, str) else json.dumps(answer))
        cases += f'  *"{word}"*) cat {path};;\n'
    log = '[[ "$*" = *determinism* ]] && echo "$*" >> "$STAND_IN_GPUS/calls"'
    script(gpus.folder / "bin" / name, f'{log}\ncase "$*" in\n{cases}esac')


LOCKED = "PERFDETERMINISM: Successfully enabled performance determinism"
RESTORED = "RESET_PERF_DETERMINISM: Successfully reset Performance Level to default (auto)"
REFUSED = "[AMDSMI_STATUS_INVAL] Unable to do that"
INVALID = {"error": "Parameter '-e' is invalid.", "code": -2}


def amd_smi(gpus, rocm=7, hotspot=50, pid=None, lock=LOCKED, restore=RESTORED):
    """amd-smi of ROCm 6.2 or 7. Both exit with 0 when they refuse something."""

    def both(**fields):
        return [{"gpu": index, **fields} for index in (0, 1)]

    limit = {"slowdown_hotspot_temperature": {"value": 100, "unit": "C"}}
    process = {"name": "x", "pid": pid} if pid else "No running processes detected"
    static = both(asic={"market_name": "AMD Instinct MI300X"}, limit=limit)
    metric = both(
        usage={"gfx_activity": {"value": 0, "unit": "%"}},
        power={"socket_power": "N/A", "throttle_status": "THROTTLED"},
        temperature={"edge": "N/A", "hotspot": {"value": hotspot, "unit": "C"}},
    )
    cpus = [{"cpu": 0}]
    if rocm == 7:
        cuids = [{"gpu": n, "uuid": f"{n}1234567-89ab-8def-8123-456789abcdef"} for n in (0, 1)]
        answers = {
            "static": {"cpu_data": cpus, "gpu_data": static},
            "list -e": [{**row, "hip_uuid": f"GPU-{row['gpu']}e8287300da37c72"} for row in cuids],
            "list": cuids,
            "metric": {"gpu_data": metric},
        }
    else:
        answers = {
            "static": f"{json.dumps(cpus, indent=4)}\n{json.dumps(static, indent=4)}",
            "list -e": INVALID,
            "list": [{"gpu": n, "uuid": f"{n}eff740f-0000-1000-8082-87300da37c72"} for n in (0, 1)],
            "metric": metric,
        }
    answers["process"] = both(process_list=[{"process_info": process}])
    tool(gpus, "amd-smi", {**answers, "reset": restore, "set": lock})


@pytest.mark.parametrize("rocm", [6, 7])
def test_amd_smi(gpus, monkeypatch, rocm):
    amd_smi(gpus, rocm)
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "1,0")
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "0")
    result = on_gpu(*COMMAND, "--lock-clocks", "1700")
    assert Path("seen").read_text() == "ROCR_VISIBLE_DEVICES=GPU-1e8287300da37c72\n"
    (watch,) = result.run.watches
    assert (result.run.machine, result.run.outcome) == ("AMD Instinct MI300X", "ok")
    assert (watch.max_temperature_c, watch.max_power_w, watch.throttles) == (50, None, ())
    assert gpus.calls == ["set --gpu 1 --perf-determinism 1700", "reset --gpu 1 --perf-determinism"]
    assert "still locked" not in result.err


def test_a_refusal_that_exits_with_0_locks_no_clock(gpus):
    amd_smi(gpus, lock=REFUSED)
    assert REFUSED in on_gpu(*COMMAND, "--lock-clocks", "1700", code=3).err
    assert not Path("seen").exists()


def test_a_refusal_that_exits_with_0_restores_no_clock(gpus):
    amd_smi(gpus, restore=REFUSED)
    assert "still locked" in on_gpu(*COMMAND, "--lock-clocks", "1700").err
    assert f"may be locked: {REFUSED}" in on_gpu(*COMMAND).err


@pytest.mark.parametrize(
    "ids", [{"uuid": "01234567-89ab-8def-8123-456789abcdef"}, {"hip_uuid": f"GPU-{'f' * 16}"}]
)
def test_a_card_without_a_serial_number_goes_by_its_index(ids):
    (card,) = amd_output.amd_smi_devices('[{"gpu": 0}]', json.dumps([{"gpu": 0, **ids}]))
    assert card.uuid == "amd-0"


def reading(metric, processes=None):
    """What these fields of amd-smi say of a card whose memory slows down at 94 °C."""
    static = [{"gpu": 0, "limit": {"slowdown_vram_temperature": {"value": 94, "unit": "C"}}}]
    listing = json.dumps([{"gpu": 0, **processes}]) if processes else None
    return amd_output.amd_smi_reading(
        0, json.dumps([{"gpu": 0, **metric}]), listing, json.dumps(static)
    )


@pytest.mark.parametrize(
    ("cause", "load", "throttles"),
    [
        ("ppt", 98, {"power cap"}),
        ("prochot", 98, {"heat"}),
        ("socket_thermal", 98, {"heat"}),
        ("vr_thermal", 98, {"heat"}),
        ("hbm_thermal", 98, {"heat"}),
        ("gfx_clk_below_host_limit", 98, set()),
        ("ppt", 0, set()),
    ],
)
def test_amd_smi_names_the_cause_of_throttling(cause, load, throttles):
    throttle = {
        "socket_thermal_violation_activity": {"value": 0, "unit": "%"},
        "hbm_thermal_violation_activity": "N/A",
        f"{cause}_violation_activity": {"value": 12, "unit": "%"},
    }
    metric = {
        "usage": {"gfx_activity": {"value": load, "unit": "%"}},
        "power": {"throttle_status": "N/A"},
        "throttle": throttle,
    }
    assert reading(metric).throttles == throttles


def test_memory_at_its_slowdown_limit_is_heat():
    assert reading({"temperature": {"mem": {"value": 94, "unit": "C"}}}).throttles == {"heat"}


def test_the_sensors_of_rocm_6_0():
    metric = {
        "usage": {"gfx_usage": 97},
        "power": {"current_power": 280, "throttle_status": "THROTTLED"},
        "clock": {"gfx": {"cur_clk": 1700}},
        "temperature": {"edge": 61},
    }
    assert reading(metric) == Reading(1700, 61, 280, 97, {"power cap"})


@pytest.mark.parametrize(
    ("fields", "pids"),
    [
        ({"values": [{"process_info": {"pid": 7}}, {"process_info": {"pid": 8}}]}, {7, 8}),
        ({"process_info": {"pid": 7}}, {7}),
        ({"process_info": "No running processes detected"}, set()),
        ({"error": "no permission"}, None),
    ],
)
def test_the_processes_before_rocm_6_2(fields, pids):
    assert reading({}, fields).processes == pids


def test_amd_smi_shows_heat_and_other_processes(gpus):
    amd_smi(gpus, hotspot=101)
    assert on_gpu(*COMMAND, "--wait", "0", "--retries", "0").run.outcome == "disturbed"
    amd_smi(gpus, pid=1)
    assert "(process 1" in on_gpu(*COMMAND, "--wait", "0", code=3).err


def test_rocm_smi_stands_in_for_a_broken_amd_smi(gpus):
    script(gpus.folder / "bin" / "amd-smi", "echo 'driver not initialized' >&2; exit 255")
    assert "driver not initialized" in on_gpu(*COMMAND, code=3).err
    cards = {
        "card0": {"Card Series": "Radeon", "Unique ID": "0xabc", "GPU use (%)": "0"},
        "card1": {"Card Series": "Radeon", "Unique ID": "N/A", "GPU use (%)": "N/A"},
    }
    users = "PID 1 is using 1 DRM device(s):\n0 \n"
    tool(gpus, "rocm-smi", {"--json": f"WARNING: old\n{json.dumps(cards)}", "pidgpus": users})
    on_gpu(*COMMAND, "--wait", "0")
    assert Path("seen").read_text() == "ROCR_VISIBLE_DEVICES=1\n"
    assert "GPU-0000000000000abc" in on_gpu(*COMMAND, "--wait", "0", "--device", "0", code=3).err


def test_rocminfo_alone_says_that_nothing_was_watched(gpus):
    agent = "Agent {}\n  Name: {}\n  Uuid: GPU-00ff\n  Marketing Name: \n  Device Type: {}\n"
    tool(gpus, "rocminfo", {"": agent.format(1, "EPYC", "CPU") + agent.format(2, "gfx942", "GPU")})
    run = on_gpu(*COMMAND, "--raw-dir", "raw").run
    assert run.machine == "gfx942" and "could not be watched" in run.warnings[0]
    assert "gfx942" in Path("raw/rocminfo.txt").read_text()
