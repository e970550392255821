"""A real Slurm cluster on test hosts, and jobs that play an SGLang start."""
import shlex

from rig import Host, eventually

PLAY = "play-sglang -m sglang.launch_server"
GROUP = (f"bash -c 'exec {PLAY} --tp-size 4 --nnodes 2 --node-rank $SLURM_NODEID "
         "--dist-init-addr gpu1:5000 --model-path /srv/$(printf %01500d 7)/Qwen3'")


class Slurm:
    def __init__(self, lab):
        self.lab = lab
        lab.cluster("testslurm", "up", 2)
        self.login = Host(lab, "login")
        self.nodes = {name: Host(lab, name) for name in ("gpu1", "gpu2")}
        for node in self.nodes.values():
            node.install("play-sglang")
            node.set_gpus({"gpus": [{"uuid": f"GPU-{node.name}", "name": "H100",
                                     "memory.used": "1000", "memory.total": "81559"}]})
        self.steer("true")

    def sh(self, script, stdin=""):
        """Run a script on the login host as the user ops, in the shared folder."""
        return self.login.sh(f"cd /shared; runuser -u ops -- sh -ec {shlex.quote(script)}",
                             stdin.encode()).strip()

    def submit(self, name, script, *options):
        return self.sh(f"sbatch --parsable -J {name} {shlex.join(options)}",
                       f"#!/bin/bash\n{script}\n")

    def steer(self, script, nodes=("gpu1", "gpu2")):
        """Run a script in the folder that steers the players; see play-sglang."""
        for node in nodes:
            self.nodes[node].sh(f"mkdir -pm777 /run/play; cd /run/play; {script}")

    def until_logged(self, path, text):
        eventually(lambda: text in self.sh(f"cat {path} || :"), every=0.3)

    def clear(self):
        self.sh("scancel -u ops")
        self.steer("rm -f ./*")
        eventually(lambda: not self.sh("squeue -h"), every=0.3)
