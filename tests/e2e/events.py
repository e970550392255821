"""The events of one host, as tests/drivers/collect_events.c prints them."""
from rig import BUILD, Process


class Events(Process):
    def __init__(self, coldwatch, host, *services, page=None, **keys):
        listed = {"services": list(services)} if services else {}
        fleet = coldwatch.fleet_file({"name": host.name, **listed, **keys})
        argv = [BUILD / "tests/collect_events", coldwatch.lab.ssh_config, fleet]
        super().__init__(argv, {**coldwatch.env, **({"PAGE": page} if page else {})},
                         coldwatch._stem())
        coldwatch._keep(self)

    def rows(self, *kinds):
        return [row for row in self.stdout.split("\n")[:-1] if row.split(" ", 1)[0] in kinds]

    def saw(self, kind, *parts):
        """Wait for an event of this kind that holds all parts, and return the first."""
        return self.until(lambda: [r for r in self.rows(kind) if all(p in r for p in parts)])[0]

    def runs(self, service=0):
        """Each run in order, as its lines with "GAP kind" between. A run precedes its lines."""
        runs, current = {}, None
        for row in self.rows("unit", "line", "gap"):
            kind, index, run, *rest = row.split(" ", 4)
            if int(index) != service:
                continue
            if kind == "unit" and run != "-":
                current = run
                runs.setdefault(run, [])
            elif kind == "gap":
                runs[current].append(f"GAP {run}")
            elif kind == "line":
                runs[current if run == "-" else run].append(rest[1])
        return list(runs.values())

    def activity(self, service=0):
        return [row.split()[3] for row in self.rows("unit") if row.split()[1] == str(service)][-1:]

    def becomes(self, activity, service=0):
        self.until(lambda: self.activity(service) == [activity])

    def has_runs(self, *runs, service=0):
        self.until(lambda: self.runs(service) == list(runs))
