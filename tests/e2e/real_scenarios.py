"""The scenarios of `./dev engines`, which are too slow for CI. A start is dear, so each scenario
takes one through several faults."""
from real_vllm import data_parallel, over_ray, scenario

AWAITS_HEAD = "Waiting for init message from front-end"


@scenario
def test_data_parallel_missing_misaddressed_rank_taken(cluster):
    addresses = cluster.addresses
    cluster.start(data_parallel(addresses), ["head"])
    cluster.until_logged("head", AWAITS_HEAD)
    cluster.expect("waiting", saying="missing")
    cluster.expect_only_blamed()

    cluster.start(data_parallel(addresses, dials=addresses["worker"]), ["worker"])
    cluster.until_logged("worker", AWAITS_HEAD)
    cluster.expect("waiting", "starting|stuck", saying="worker dials", culprits=["worker"])

    cluster.start(data_parallel(addresses, start_rank=0), ["worker"])
    # The head's own engine has taken the rank by now, so the head ignores this node in silence.
    cluster.until_logged("worker", AWAITS_HEAD)
    cluster.expect("waiting", "starting|stuck", saying="claims", culprits=["worker"])
    cluster.expect_only_blamed("worker")


@scenario
def test_data_parallel_suspended_killed_in_mid_start(cluster):
    cluster.start(data_parallel(cluster.addresses))
    cluster.signal_rank("worker", "STOP")
    cluster.until_logged("head", AWAITS_HEAD)
    cluster.expect("waiting", "stuck", saying="suspended", culprits=["worker"])
    cluster.launcher.signal_all("worker", "KILL")
    cluster.expect("waiting", "failed", saying="worker failed", culprits=["worker"])
    cluster.expect_only_blamed("worker")


@scenario
def test_ray_missing_suspended_killed_in_mid_start(cluster):
    commands = over_ray(cluster.addresses)
    cluster.start(commands, ["head"])
    cluster.until_logged("head", "Waiting for creating a placement group")
    cluster.expect("waiting", saying="more Ray nodes")
    cluster.expect_only_blamed()

    cluster.start(commands, ["worker"])
    cluster.signal_rank("worker", "STOP")
    cluster.expect("waiting", "stuck", saying="suspended", culprits=["worker"])

    cluster.launcher.signal_all("worker", "KILL")
    cluster.until_logged("head", "Engine core initialization failed")
    cluster.expect("failed", "failed", saying="worker failed", culprits=["worker"])
    cluster.expect_only_blamed("worker")


def suspend_while_serving_and_restart(cluster, commands):
    cluster.start(commands)
    cluster.until_serving()
    cluster.signal_rank("worker", "STOP")
    cluster.expect("waiting", "unhealthy", saying="suspended", culprits=["worker"])
    cluster.signal_rank("worker", "CONT")
    cluster.until_serving()
    cluster.restart()
    cluster.until_serving()
    cluster.expect_only_blamed("worker")


@scenario
def test_data_parallel_suspended_restart(cluster):
    suspend_while_serving_and_restart(cluster, data_parallel(cluster.addresses))


@scenario
def test_ray_suspended_restart(cluster):
    suspend_while_serving_and_restart(cluster, over_ray(cluster.addresses))
