"""GPUs in every state, through the real binary."""
import json

from events import Events
from rig import CASES


def test_every_case(lab, coldwatch):
    [host] = lab.up("a")
    for path in sorted((CASES / "gpu").glob("*.json")):
        case = json.loads(path.read_text())
        host.set_gpus(case)
        [seen] = coldwatch.json("status", "a/dbus")["hosts"]
        assert bool(seen["gpu_error"] or
                    any(g["fault"] for g in seen["gpus"])) == case["expect"]["fault"], path
        present = [gpu for gpu in seen["gpus"] if "lost" not in (gpu["fault"] or "")]
        if path.stem == "gpu-lost-550":  # Its survivors are asked one by one.
            assert [gpu["index"] for gpu in present] == [0, 2, 3] and len(seen["gpus"]) == 4
            continue
        for key in "memory_used_mib", "memory_total_mib":
            assert [gpu[key] for gpu in present] == case["expect"][key], path


def test_faults_are_noticed_and_pass_while_the_rest_flows(lab, coldwatch):
    [host] = lab.up("a")
    events = Events(coldwatch, host, "dbus")
    for case, kind, wanted in [
            ("healthy-8x-rtx-pro-6000", "gpus", "gpus 8 -"),
            ("gpu-lost-580", "gpu", "gpu 5 -1 it is lost"),
            ("hang", "gpus", "has not answered"), ("healthy-8x-rtx-pro-6000", "gpu", "gpu 5 88938"),
            ("mismatch", "gpus", "mismatch")]:
        before = len(events.rows(kind))
        host.set_gpus(case)
        events.until(lambda: any(wanted in row for row in events.rows(kind)[before:]))
        assert int(host.sh("pgrep -cf 'nvidia-sm[i].*query-gpu' || true")) <= 1
    assert events.rows("link") == ["link up -"]


def test_amd_through_sysfs(lab, coldwatch):
    [host] = lab.up("a")
    host.sh("mount -t tmpfs tmpfs /sys/class; mkdir -p /sys/class/drm/card0/device/hwmon/hwmon3 "
            "/sys/class/drm/card0-DP-1/device; cd /sys/class/drm/card0/device; echo 0x1002 >vendor;"
            "echo PCI_SLOT_NAME=0000:03:00.0 >uevent; echo 1073741824 >mem_info_vram_used;"
            "echo 68719476736 >mem_info_vram_total; echo 42 >gpu_busy_percent; "
            "cp vendor uevent ../../card0-DP-1/device")
    [seen] = coldwatch.json("status", "a/dbus")["hosts"]
    assert [(g["memory_used_mib"], g["memory_total_mib"], g["utilization"])
            for g in seen["gpus"]] == [(1024, 65536, 42)]
