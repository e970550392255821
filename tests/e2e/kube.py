"""A real Kubernetes cluster on test hosts, and pods that play an SGLang start."""
import json
import subprocess
from pathlib import Path

from rig import Host, eventually

PREFIX = Path("/opt/k8s")
PLAY = "/usr/local/bin/play-sglang -m sglang.launch_server"


def is_installed():
    return (PREFIX / "bin/kubelet").exists()


class Kube:
    def __init__(self, lab):
        self.lab = lab
        lab.cluster("testkube", "up", 2)
        self.control = Host(lab, "control")
        self.nodes = {name: Host(lab, name) for name in ("node1", "node2")}
        for node in self.nodes.values():
            node.install("play-sglang")
            node.set_gpus({"gpus": [{"uuid": f"GPU-{node.name}", "name": "H100",
                                     "memory.used": "1000", "memory.total": "81559"}]})

    def kubectl(self, *args, stdin=""):
        return self.lab.cluster("testkube", "kubectl", *args, stdin=stdin)

    def log_in(self, coldwatch, user="admin"):
        coldwatch.env["KUBECONFIG"] = str(self.lab.folder / f"{user}.conf")
        coldwatch.env["PATH"] += f":{PREFIX}/bin"


class Namespace:
    """`viewer` may get, list and watch its pods, their logs and events."""

    def __init__(self, kube, name):
        self.kube, self.name, self.target = kube, name, f"k8s:{name}"
        kube.kubectl("create", "namespace", name)
        self.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "llm"}},
                   *self._role(["get", "list", "watch"], ["pods", "pods/log", "events"]))

    @staticmethod
    def _role(verbs, resources):
        head = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "viewer"}}
        return [{**head, "kind": "Role",
                 "rules": [{"apiGroups": [""], "verbs": verbs, "resources": resources}]},
                {**head, "kind": "RoleBinding", "subjects": [{"kind": "User", "name": "viewer"}],
                 "roleRef": {"apiGroup": "", "kind": "Role", "name": "viewer"}}]

    def kubectl(self, *args, stdin=""):
        return self.kube.kubectl("-n", self.name, *args, stdin=stdin)

    def apply(self, *objects):
        self.kubectl("apply", "-f", "-",
                     stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def uids(self):
        pods = json.loads(self.kubectl("get", "pods", "-o", "json"))["items"]
        return {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in pods}

    def processes(self, pod):
        """The rows of `ps` in the pod, its own among them."""
        return self.kubectl("exec", pod, "--", "/bin/ps", "-o", "stat,comm").splitlines()[1:]

    def evict(self, pod):
        """As a drain does."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        self.kubectl("create", "--raw", f"/api/v1/namespaces/{self.name}/pods/{pod}/eviction",
                     "-f", "-", stdin=json.dumps(eviction))

    def until_logged(self, pod, text):
        self.kubectl("wait", "--for=create", f"pod/{pod}")
        self.kubectl("wait", "--for=condition=PodReadyToStartContainers", f"pod/{pod}")
        eventually(lambda: text in self.kubectl("logs", "--ignore-errors", pod), every=0.3)

    def steer(self, script, nodes=("node1", "node2")):
        """Run a script in the folder that steers this namespace's players; see play-sglang."""
        for node in nodes:
            self.kube.nodes[node].sh(f"mkdir -p /run/{self.name}; cd /run/{self.name}; {script}")

    def pod_spec(self, script=PLAY, container=None, **keys):
        mounts = {"usr": ("/usr", "/usr"), "play": (f"/run/{self.name}", "/run/play"),
                  "opt": ("/opt", "/opt"), "gpus": ("/run/gpu.json", "/run/gpu.json")}
        index = "metadata.labels['apps.kubernetes.io/pod-index']"
        return {
            "serviceAccountName": "llm", "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 1,
            "volumes": [{"name": name, "hostPath": {"path": path}}
                        for name, (path, _) in mounts.items()] + keys.pop("volumes", []),
            "containers": [{
                "name": "server", "image": "localhost/busybox:1",
                "command": ["/bin/sh", "-c", f"exec {script}"],
                "env": [{"name": "INDEX", "valueFrom": {"fieldRef": {"fieldPath": index}}}],
                **(container or {}),
                "volumeMounts": [{"name": name, "mountPath": path}
                                 for name, (_, path) in mounts.items()]
                + (container or {}).get("volumeMounts", [])}],
            **keys}

    def pod(self, name, *args, labels=None, **keys):
        return {"apiVersion": "v1", "kind": "Pod",
                "metadata": {"name": name, "labels": labels or {}},
                "spec": self.pod_spec(*args, **keys)}

    def workload(self, kind, name, replicas, *args, **keys):
        """Its pods are on different nodes."""
        selector = {"matchLabels": {"app": name}}
        spread = [{"maxSkew": 1, "topologyKey": "kubernetes.io/hostname",
                   "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]
        parallel = {"podManagementPolicy": "Parallel"} if kind == "StatefulSet" else {}
        return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name},
                "spec": {"replicas": replicas, "selector": selector, **parallel, "template": {
                    "metadata": {"labels": {"app": name}},
                    "spec": self.pod_spec(*args, topologySpreadConstraints=spread, **keys)}}}

    def group(self, name="llm"):
        return self.workload("StatefulSet", name, 2, f"{PLAY} --tp-size 4 --nnodes 2 "
                             f"--node-rank $(INDEX) --dist-init-addr {name}-0.{name}:5000")


def proxies(coldwatch):
    """The pids of the kubectl processes that run with this test's home."""
    found = subprocess.run(f"grep -lsz '^HOME={coldwatch.home}$' "
                           "$(pgrep -x kubectl | sed 's|.*|/proc/&/environ|') /dev/null",
                           shell=True, capture_output=True, text=True)
    return [int(path.split("/")[2]) for path in found.stdout.split()]


def pods(document):
    """The services of a status document by their own names, each with its "host"."""
    return {service["name"]: {**service, "host": host["name"]}
            for host in document["hosts"] for service in host["services"]}


def pod_states(document):
    return {name: pod["state"] for name, pod in pods(document).items()}
