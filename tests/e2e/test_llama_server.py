"""A real llama-server on a test host."""
import json

import pytest

from rig import PATIENCE, eventually, services

TARGET = "gpu01/llama"


@pytest.fixture
def host(lab, conda_prefix):
    host, = lab.up("gpu01")
    host.copy_in(conda_prefix, "/opt/llama")
    host.install("tiny-gguf.py")
    host.sh("tiny-gguf.py /srv/tiny.gguf; head -c 300000 /srv/tiny.gguf >/srv/cut.gguf")
    return host


def serve(host, model, unit="llama"):
    host.add_unit(unit, f"/opt/llama/bin/llama-server -m /srv/{model} --host 127.0.0.1 --port 8080 "
                        "-t 1 --offline -c 512 --api-key hunter2-hunter2")
    host.sh(f"systemctl restart {unit}")


def outcome(coldwatch, *args):
    done = coldwatch.run("wait", "--json", "--args", *args)
    assert "hunter2" not in done.stdout
    return done.returncode, services(json.loads(done.stdout))[TARGET]


def test_ready_with_a_completion_probe_then_a_cut_model_then_a_taken_port(coldwatch, host):
    coldwatch.env["LLAMA_KEY"] = "hunter2-hunter2"
    fleet = coldwatch.fleet_file({"name": "gpu01", "services": [
        {"unit": "llama", "probe": "completion", "api_key_env": "LLAMA_KEY",
         "expect": {"context_length": 512}}]})
    serve(host, "tiny.gguf")
    code, service = outcome(coldwatch, "-c", fleet)
    assert (code, service["state"], service["engine"]) == (0, "ready", "llamacpp")
    assert service["checks"][0]["status"] == "pass"
    host.until_logged("llama", "prompt eval time")
    assert coldwatch.run("logs", "--grep", "prompt eval time", TARGET).stdout.count("\n") == 1

    def fails_aloud():
        """On a busy machine, llama-server can exit before its logger has written."""
        serve(host, "cut.gguf")
        eventually(lambda: "failed" in host.sh("systemctl is-active llama", check=False))
        return "not within the file bounds" in host.sh("journalctl --sync; journalctl -u llama")
    eventually(fails_aloud)
    code, service = outcome(coldwatch, TARGET)
    assert (code, service["state"], service["cause"]) == (1, "failed", "weights_corrupt")
    assert "not within the file bounds" in service["cause_line"] and service["advice"]

    serve(host, "tiny.gguf", unit="other")
    assert coldwatch.run("wait", "gpu01/other").returncode == 0
    serve(host, "tiny.gguf")
    code, service = outcome(coldwatch, "-c", fleet)
    assert (code, service["state"], service["cause"]) == (1, "failed", "port_in_use"), \
        host.sh("journalctl -u llama -n 20") + json.dumps(service)
    assert "port_taken" in service["findings"]


def test_a_router_keeps_its_state_while_its_models_come_fail_and_go(coldwatch, host):
    host.add_unit("llama",
                  "/opt/llama/bin/llama-server --models-dir /srv --port 8000 -t 1 --offline")
    host.sh("systemctl start llama")
    fleet = coldwatch.fleet_file(
        {"name": "gpu01", "services": [{"unit": "llama", "probe": "completion"}]})

    def assert_ready():
        code, service = outcome(coldwatch, "-c", fleet)
        assert (code, service["state"], service["facts"]["port"]) == (0, "ready", 8000)
        assert "400" not in (service["reason"] or "") and "model" not in service["facts"]

    def post(path, model):
        body = json.dumps({"model": model, "prompt": "Hi", "max_tokens": 1})
        return host.sh(f"curl -s -o /dev/null -w '%{{http_code}}' 127.0.0.1:8000{path} "
                       f"-H 'Content-Type: application/json' -d '{body}'").strip()

    assert_ready()
    assert "spawning server" not in host.sh("journalctl -u llama"), "the probe loaded a model"
    assert post("/v1/completions", "tiny") == post("/models/unload", "tiny") == "200"
    # A completion could hang, since a child that fails to load does not always exit.
    assert post("/models/load", "cut") == "200"
    eventually(lambda: "failed to load model" in host.sh("journalctl -u llama"))
    assert_ready()


def test_a_silent_server_is_found_on_the_newer_default_port(coldwatch, host):
    host.sh("cp /opt/llama/bin/llama-server /opt/llama/bin/llama")
    host.add_unit("llama", "/usr/bin/env LLAMA_ARG_PORT=9931 bash -c 'exec -a \"llama serve\" "
                           "/opt/llama/bin/llama -m /srv/tiny.gguf -t 1 --offline --log-disable'")
    host.sh("systemctl start llama")
    code, service = outcome(coldwatch, "--timeout", PATIENCE, "gpu01")
    assert (code, service["state"], service["engine"]) == (0, "ready", "llamacpp"), \
        host.sh("ss -ltnp; journalctl -u llama") + json.dumps(service)
