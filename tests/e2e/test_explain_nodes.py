"""`explain` on the logs of several nodes, in each way that people hold them."""
import json

import pytest

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.50 GiB."
PEER_LOST = "RuntimeError: [pair.cc:534] Connection closed by peer [10.0.0.2]:41234"


def node_log(rank, error, hour=14):
    """The (second, line) pairs of one of three SGLang nodes. Node 1 dies first."""
    padding = ", ".join(f"option_{n}=None" for n in range(120))
    died = 20 if rank == 1 else 25

    def line(second, text, tag=f" TP{rank}"):
        return second, f"[2026-03-06 {hour}:02:{second:02}{tag}] {text}"

    return [line(1, f"server_args=ServerArgs(model_path='/models/m', {padding}, tp_size=3, "
                    f"nnodes=3, node_rank={rank}, dist_init_addr='10.0.0.1:5000')", ""),
            line(2, "Init torch distributed begin."),
            line(4, "Init torch distributed ends. elapsed=1.20 s, mem usage=0.31 GB"),
            line(5, "Load weight begin. avail mem=93.80 GB"),
            line(died, "Scheduler hit an exception: Traceback (most recent call last):"),
            (died, '  File "/opt/sglang/srt/managers/scheduler.py", line 2937, in run'),
            (died, error),
            line(died + 1, "Received sigquit from a child process.", "")]


LOGS = [node_log(0, PEER_LOST), node_log(1, OOM), node_log(2, PEER_LOST)]


def text_of(log):
    return "".join(f"{line}\n" for _, line in log)


def explain(coldwatch, *paths):
    result = coldwatch.json("explain", *paths)
    assert (result["state"], result["cause"]) == ("failed", "gpu_oom"), result["verdict"]
    assert [node["facts"]["node_rank"] for node in result["nodes"]] == [0, 1, 2]
    return result


def test_files_and_their_folder_name_the_node(coldwatch, folder):
    run = folder / "run"
    run.mkdir()
    for rank, log in enumerate(LOGS):
        (run / f"gpu0{rank}.log").write_text(text_of(log))
    for paths in [run], sorted(run.iterdir()):
        result = explain(coldwatch, *paths)
        assert result["culprits"] == ["gpu01"] and "uncertain" not in result["verdict"]
    text = coldwatch.run("explain", run).stdout
    assert "gpu00 and gpu02" in text and text.count("weights") >= 3


def test_out_and_err_are_one_node(coldwatch, folder):
    for rank, log in enumerate(LOGS):
        (folder / f"job-{rank}.out").write_text(text_of(log[:4]))
        (folder / f"job-{rank}.err").write_text(text_of(log[4:]))
    assert explain(coldwatch, *sorted(folder.glob("job-*")))["culprits"] == ["job-1"]


def test_clocks_that_are_hours_apart_are_mentioned(coldwatch, folder):
    for rank, log in enumerate([LOGS[0], node_log(1, OOM, hour=17), LOGS[2]]):
        (folder / f"n{rank}.log").write_text(text_of(log))
    result = explain(coldwatch, *sorted(folder.glob("n?.log")))
    assert result["culprits"] == ["n1"] and "3h ahead" in result["verdict"]


def srun_pieces(line):
    return [line[at:at + 1024] for at in range(0, len(line), 1024)]


SHARED_FORMS = {
    "gpu01": lambda rank, second, line: [f"Mar 06 14:02:{second:02} gpu0{rank} python[7]: {line}"],
    "llm-1": lambda rank, _, line: [f"[pod/llm-{rank}/sglang] {line}"],
    "node1-1": lambda rank, _, line: [f"node{rank}-1  | {line}"],
    "1": lambda rank, _, line: [f"{rank}: {piece}" for piece in srun_pieces(line)],
}


@pytest.mark.parametrize("culprit", SHARED_FORMS, ids=["journal", "kubectl", "compose", "srun"])
def test_a_file_that_all_nodes_wrote_to(coldwatch, culprit):
    rows = sorted(((second, rank, line) for rank, log in enumerate(LOGS) for second, line in log),
                  key=lambda row: row[0])
    path = coldwatch.home / "all.log"
    path.write_text("".join(f"{piece}\n" for second, rank, line in rows
                            for piece in SHARED_FORMS[culprit](rank, second, line)))
    assert explain(coldwatch, path)["culprits"] == [culprit]
    piped = coldwatch.run("explain", "--json", "-", stdin=path.read_text())
    assert json.loads(piped.stdout)["culprits"] == [culprit]


def test_an_empty_folder_is_refused(coldwatch, folder):
    (folder / "empty").mkdir()
    done = coldwatch.run("explain", folder / "empty")
    assert done.returncode == 2 and "empty" in done.stderr
