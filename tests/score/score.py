"""Scores `coldwatch explain` on labelled logs: NAME.log beside NAME.json, as in tests/cases."""
import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

Object = dict[str, Any]

# A label lists only these findings, so others that are raised are no disagreement.
LABELLED_FINDINGS = {"fp8_kv_no_scales", "cuda_graph_off", "kv_below_context"}


def disagreements(label: Object, found: Object) -> list[str]:
    """One sentence for each key of the label that the reading gets wrong."""
    pairs = [(key, label[key], found[key])
             for key in ("engine", "state", "phase", "behind_ranks") if key in label]
    pairs += [(key, value, found["facts"].get(key))
              for key, value in label.get("facts", {}).items()]
    if "findings" in label:
        pairs.append(("findings", sorted(label["findings"]),
                      sorted(LABELLED_FINDINGS.intersection(found["findings"]))))
    wrong = [f"{key} is {got!r}, not {wanted!r}" for key, wanted, got in pairs if got != wanted]
    if "cause" in label:
        fair = label["cause"] if isinstance(label["cause"], list) else [label["cause"]]
        if found["cause"] not in fair:
            wrong.append(f"cause is {found['cause']!r}, not {label['cause']!r}")
    if label.get("cause_line", "") not in (found["cause_line"] or ""):
        wrong.append(f"cause_line lacks {label['cause_line']!r}")
    return wrong


def score(program: Path, folder: Path, shows_advice: bool) -> bool:
    """Prints the folder's disagreements and its score. True if there are none."""
    logs = [log for log in sorted(folder.glob("*.log")) if log.with_suffix(".json").exists()]
    if not logs:
        raise SystemExit(f"score: {folder} has no NAME.log with a NAME.json beside it")
    right = 0
    for log in logs:
        label = json.loads(log.with_suffix(".json").read_text())
        found = json.loads(subprocess.check_output([program, "explain", "--json", log]))
        lines = disagreements(label, found)
        right += not lines
        if found["cause"] and (lines or shows_advice):
            lines.append(f"{found['cause']}: {found['cause_line']}")
        if found["cause"] and shows_advice:
            lines.append(f"advice: {found['advice']}")
            lines += [f"the fix was: {label['fix']}"] if "fix" in label else []
        if lines:
            print(log.stem, *lines, sep="\n    ")
    print(f"{folder}: every key is right in {right} of {len(logs)} logs ({right / len(logs):.0%})")
    return right == len(logs)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev score", description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help="the coldwatch to run")
    parser.add_argument("--advice", action="store_true", help="also print each failure's advice")
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    arguments = parser.parse_args()
    agreed = [score(arguments.program, folder, arguments.advice) for folder in arguments.folders]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    raise SystemExit(main())
