"""One host: how soon it is understood."""
import json

from hosts import UNIT, Bench
from measure import Cost, median_cost
from slow_link import slow_link


def ready_status(bench: Bench, name: str, runs: int) -> Cost:
    cost = median_cost(bench.watching([name], "status", "--json"), bench.env, runs)
    service = json.loads(cost.output)["hosts"][0]["services"][0]
    if service["state"] != "ready" or service["facts"].get("kv_tokens") != 318554:
        raise RuntimeError(f"wrong state or facts: {service}")
    return cost


def status(bench: Bench) -> None:
    """A one-shot status --json of a ready host with 8 GPUs: the median of 7"""
    server = bench.server("gpu")
    server.add_gpus()
    ssh = ["ssh", "-F", str(bench.lab.ssh_config), "-oKexAlgorithms=curve25519-sha256", server.name,
           f"systemctl status {UNIT}; nvidia-smi -L"]
    bench.table.add("ssh with systemctl status and nvidia-smi",
                    median_cost(ssh, bench.env, 7).wall_s, "s")
    bench.table.add("coldwatch status", ready_status(bench, server.name, 7).wall_s, "s")


def slow_status(bench: Bench) -> None:
    """The same with a 6,000-line log, at 1 Mbit/s and a 150 ms round trip: the median of 5"""
    server = bench.server("gpu")
    server.add_gpus()
    server.log_at_once(6000)
    address, config = server.host.address, bench.lab.ssh_config
    with slow_link(address, 1e6, 0.15) as port:
        config.write_text(f"Host gpu\nHostName 127.0.0.1\nPort {port}\nHostKeyAlias {address}\n"
                          + config.read_text())
        ssh = median_cost(["ssh", "-F", str(config), "-oKexAlgorithms=curve25519-sha256", "gpu",
                           f"journalctl -u {UNIT} -n 500"], bench.env, 5).wall_s
        bench.table.add("ssh with journalctl -n 500", ssh, "s")
        bench.table.add("coldwatch status", ready_status(bench, "gpu", 5).wall_s, "s", 2 * ssh)


def attach(bench: Bench) -> None:
    """The state and start-up facts of a run that has logged a million lines"""
    server = bench.server("gpu")
    server.add_gpus()
    server.log_at_once(10**6)
    bench.table.add("coldwatch status, median of 3", ready_status(bench, server.name, 3).wall_s,
                    "s", 2)
    whole = median_cost(server.argv("sh", "-c", f"journalctl -u {UNIT} -o cat | wc -l"), bench.env,
                        1)
    if int(whole.output) < 10**6:
        raise RuntimeError(f"the journal kept only {whole.output} lines")
    bench.table.add("one journalctl -o cat pass on the host", whole.wall_s, "s")
