"""The advice on every labelled log fits the run that the log shows."""
import json
import os
import re
from pathlib import Path

from rig import CASES

EXTRA = os.environ.get("COLDWATCH_EXTRA_CASES")
LABELS = sorted(CASES.glob("*/*.json")) + (sorted(Path(EXTRA).glob("*.json")) if EXTRA else [])
SHOWS_ROCM = re.compile(rb"platform rocm|HIP (error|out of memory)|ROCm (error|devices)")


def faults(advice, args, is_rocm):
    for before, flag in re.findall(r"(\w+)\W+?--([\w-]+)", advice):
        is_set = args.get(flag.replace("-", "_")) is True
        is_dropped = before in ("drop", "dropping")
        if is_set != is_dropped:
            yield f"{'sets' if is_set else 'drops'} --{flag}"
    if is_rocm and re.search("Xid|nvidia|CUDA_LAUNCH", advice):
        yield "names NVIDIA's tools on ROCm"


def test_the_check_sees_each_fault():
    advice = "Pass --enforce-eager, drop --fast, lower --size and look for an Xid."
    assert list(faults(advice, {"enforce_eager": True, "size": 1}, True)) == [
        "sets --enforce-eager", "drops --fast", "names NVIDIA's tools on ROCm"]


def test_advice_fits_each_failed_run(coldwatch):
    logs = [path.with_suffix(".log") for path in LABELS
            if json.loads(path.read_text()).get("state") == "failed"]
    assert logs
    unfit = {}
    for log in logs:
        found = coldwatch.json("explain", log)
        is_rocm = SHOWS_ROCM.search(log.read_bytes())
        unfit[log.stem] = list(faults(found["advice"], found["args"], is_rocm))
    assert {name: found for name, found in unfit.items() if found} == {}
