"""Measures coldwatch beside its peers: ./dev bench [ROW...]. See docs/performance.md."""
import os
import signal
import sys
import tempfile
from pathlib import Path

from hosts import Bench
from measure import Table
from row_explain import explain
from row_fleet import connect, fleet, large_fleet
from row_follow import follow
from row_host import attach, slow_status, status
from row_load import crowded, load
from row_pods import pods
from row_screen import first_frame, flood, idle, line

ROWS = {row.__name__.replace("_", "-"): row
        for row in (first_frame, line, flood, status, slow_status, follow, fleet, large_fleet,
                    connect, idle, explain, attach, load, crowded, pods)}


def main(names: list[str]) -> int:
    if not set(names) <= set(ROWS):
        print(f"bench: the rows are {', '.join(ROWS)}", file=sys.stderr)
        return 2
    if os.geteuid() != 0 and names != ["explain"]:
        print("bench: test hosts need root: run `sudo ./dev bench`", file=sys.stderr)
        return 2
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the hosts go down.
    table = Table()
    for name in names or ROWS:
        print(f"{name}: {ROWS[name].__doc__} (load average {os.getloadavg()[0]:.1f})", flush=True)
        with tempfile.TemporaryDirectory(prefix="cw-") as folder:
            bench = Bench(Path(folder), table)
            try:
                ROWS[name](bench)
            except (RuntimeError, TimeoutError) as error:
                print(f"  not measured: {error}", flush=True)
                table.missed.append(name)
            finally:
                bench.close()
    print(f"Missed: {'; '.join(table.missed)}" if table.missed else "Every target was met.")
    return bool(table.missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
