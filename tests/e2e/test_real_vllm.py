"""A real vLLM across two hosts, to ready and through a killed rank. More: real_scenarios.py."""
from real_vllm import data_parallel, over_ray, scenario


def serve_and_lose_a_rank(cluster, commands):
    cluster.start(commands)
    cluster.until_serving()
    cluster.expect_wait(0)
    cluster.expect_only_blamed()
    cluster.signal_rank("worker", "KILL")
    cluster.expect("waiting|failed", "failed", saying="worker failed", culprits=["worker"])
    cluster.expect_wait(1, ["worker"])
    # The head learns of it from the next request, and then exits with 0.
    assert cluster.complete() != "200"
    cluster.until_logged("head", "Finished server process")
    cluster.expect("failed", "failed", saying="worker failed", culprits=["worker"])
    cluster.expect_wait(1, ["worker"])
    cluster.expect_only_blamed("worker")


@scenario
def test_data_parallel_killed_rank(cluster):
    serve_and_lose_a_rank(cluster, data_parallel(cluster.addresses))


@scenario
def test_ray_killed_rank(cluster):
    serve_and_lose_a_rank(cluster, over_ray(cluster.addresses))
