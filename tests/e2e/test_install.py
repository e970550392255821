"""The package, built from a clone with no test tools, on a host where the checkout is gone."""
import subprocess

from rig import ROOT
from sglang_player import Player


def build_package(folder):
    clone, build = folder / "clone", folder / "build"
    for command in (["git", "-c", "safe.directory=*", "clone", "-q", f"file://{ROOT}", clone],
                    ["cmake", "-S", clone, "-B", build, "-G", "Ninja", "-DBUILD_TESTING=OFF",
                     "-DCOLDWATCH_STRICT=ON"],
                    ["cmake", "--build", build],
                    ["cmake", "--install", build, "--prefix", folder / "prefix"],
                    ["cpack", "-G", "DEB", "--config", build / "CPackConfig.cmake", "-B", folder],
                    ["rm", "-rf", clone, build]):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    package, = folder.glob("coldwatch_*.deb")
    return package


def test_installed_it_runs_the_demo_and_watches_a_host(coldwatch, lab, folder):
    package = build_package(folder)
    laptop, server = lab.up("laptop", "gpu01")
    Player(server).start()

    coldwatch.binary = folder / "prefix/bin/coldwatch"
    coldwatch.terminal("demo").shows("simulated")
    assert coldwatch.run("wait", "gpu01/sglang").returncode == 0

    laptop.write("/tmp/coldwatch.deb", package.read_bytes())
    laptop.sh("dpkg --no-triggers --path-include='*' -i /tmp/coldwatch.deb; cd /usr/share;"
              "ls man/man1/coldwatch.1 bash-completion/completions/coldwatch "
              "zsh/vendor-completions/_coldwatch fish/vendor_completions.d/coldwatch.fish")
    laptop.write("/root/.ssh/id_ed25519", (lab.folder / "key").read_bytes(), "600")
    laptop.write("/root/.ssh/known_hosts", (lab.folder / "known_hosts").read_bytes())
    assert "1 service is ready" in laptop.sh(f"coldwatch wait {server.address}/sglang")
