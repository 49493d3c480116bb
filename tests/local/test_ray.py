"""A real Ray, on loopback. The tests share one cluster, and one of them kills a node."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import earmark
from earmark.runner.ray import cluster
from earmark.systems.base import Reply, System
from tests.support import ROOT, cli, read_jsonl, write_jsonl
from tests.support.local import downloaded

pytestmark = pytest.mark.xdist_group("ray")

# Its transcript depends on every sample, so a condition made differently in an actor would show.
LISTENER = """
import os, pathlib, zlib
def hear(samples):
    print("a stray line")
    with open({log!r}, "a") as log:
        log.write(f"{{os.getpid()}}\\n")
    return f"my card {{zlib.crc32(samples.tobytes())}}"
"""


@pytest.fixture(scope="module")
def nodes():
    with cluster.confined():
        import ray
        from ray.cluster_utils import Cluster

        machines = Cluster(initialize_head=True, head_node_args=cluster.local_node(1))
        try:
            machines.add_node(**cluster.local_node(1))
            ray.init(machines.address)
            yield machines
        finally:
            ray.shutdown()
            machines.shutdown()


@pytest.fixture
def calls(tmp_path):
    folder = shutil.copytree(ROOT / "src/earmark/demo", tmp_path / "calls")
    Path("listener.py").write_text(LISTENER.format(log=str(tmp_path / "pids")))

    def manifest(count, *more):
        return write_jsonl(
            folder / "some.jsonl", [*read_jsonl(folder / "manifest.jsonl")[:count], *more]
        )

    return manifest


def replies_of(report):
    return [
        (i["id"], i["system"], i["condition"], i["outcome"], i["reply"]) for i in report.items()
    ]


def test_the_flag_alone_starts_a_ray_and_keeps_the_output_clean(calls):
    arguments = ("run", calls(3), "-s", "python:listener.hear", "--json")
    done = cli(*arguments, "--ray", env={"EARMARK_CORES": "1"})
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["calls"] == {"made": 3, "reused": 0}
    assert earmark.run(calls(3), ["python:listener.hear"]).to_dict()["calls"]["made"] == 0


def in_a_program(source):
    command = [sys.executable, "-c", source]
    variables = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")}
    variables["EARMARK_CORES"] = "1"
    done = subprocess.run(command, capture_output=True, text=True, env=variables, check=False)
    assert done.returncode == 0, done.stderr
    return done


def test_a_ray_of_our_own_is_on_loopback_with_no_dashboard_and_is_tidied_away(calls):
    Path("where.py").write_text("""
def hear(audio):
    import ray, psutil
    head = next(p for p in psutil.Process().parents() if p.name() == "raylet").parent()
    processes = head.children(recursive=True)
    dashboards = [p for p in processes if any(w.endswith("/dashboard.py") for w in p.cmdline())]
    return f"{ray.nodes()[0]['NodeManagerAddress']} {len(dashboards)}"
""")
    done = in_a_program(f"""
import os, signal, earmark
before = dict(os.environ), signal.getsignal(signal.SIGTERM)
for _ in range(2):
    report = earmark.run({str(calls(1))!r}, "python:where.hear", ray="local", fresh=True)
    print(next(iter(report.items()))["reply"])
assert (dict(os.environ), signal.getsignal(signal.SIGTERM)) == before
""")
    assert done.stdout.splitlines() == ["127.0.0.1 0"] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, Ray stays on loopback by itself.")
def test_no_ray_is_started_if_it_cannot_be_kept_on_loopback(calls):
    done = in_a_program(f"""
import earmark, ray
ray.init = lambda *_, **__: print("started")
try:
    print(earmark.run({str(calls(1))!r}, "python:listener.hear", ray="local").to_dict())
except earmark.InputError as error:
    print(error)
""")
    assert "started" not in done.stdout.splitlines()
    assert "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 before `import ray`" in done.stdout


def test_keys_and_scores_are_those_of_one_machine(nodes, calls):
    downloaded("openai/whisper-tiny")
    Path("calls/broken.wav").write_bytes(b"RIFF" + bytes(100))
    data = calls(2, {"id": "broken", "audio": "broken.wav", "text": "hello"})
    # Three systems on two cores: none may wait for ever for a core that another holds.
    Path("second.py").write_text("async def hear(audio): return 'my card'")
    systems = ["whisper:tiny", "python:listener.hear", "python:second.hear"]

    spread = earmark.run(data, systems, snr=[5], store="spread", ray=nodes.address)
    assert str(os.getpid()) not in Path("pids").read_text().split()
    here = earmark.run(data, systems, snr=[5], store="here")
    assert replies_of(spread) == replies_of(here)
    assert {item[3] for item in replies_of(spread) if item[0] == "broken"} == {"unreadable"}
    for one, other in zip(spread.to_dict()["results"], here.to_dict()["results"], strict=True):
        assert one["metrics"]["wer"] == other["metrics"]["wer"]

    for options in ({"store": "spread"}, {"store": "here", "ray": nodes.address}):
        again = earmark.run(data, systems, snr=[5], **options)
        assert again.to_dict()["calls"] == {"made": 0, "reused": 12}


def test_every_sample_is_scored_once_when_a_node_is_killed(nodes, calls, tmp_path):
    (victim,) = nodes.worker_nodes
    busy = tmp_path / "busy"
    # The victim is killed while it holds a call, and no call ends before it has one.
    Path("doomed.py").write_text(f"""
import pathlib, time, ray
def hear(audio):
    busy = pathlib.Path({str(busy)!r})
    if ray.get_runtime_context().get_node_id() == {victim.node_id!r}:
        busy.touch()
        time.sleep(600)
    while not busy.exists():
        time.sleep(0.05)
    return "my card"
""")

    def kill():
        while not busy.exists():
            time.sleep(0.05)
        nodes.remove_node(victim, allow_graceful=False)

    killer = threading.Thread(target=kill, daemon=True)
    killer.start()
    report = earmark.run(calls(10), ["python:doomed.hear"], ray=nodes.address, timeout=120)
    assert busy.exists(), report.to_dict()["faults"]
    killer.join()
    items = list(report.items())
    assert len({item["id"] for item in items}) == len(items) == 10
    assert {item["reply"] for item in items} == {"my card"}
    assert report.to_dict()["calls"] == {"made": 10, "reused": 0}


def test_a_system_that_cannot_open_stops_alone(nodes, calls):
    class Fixed(System):
        local = True

        def __init__(self, broken):
            self.broken = broken

        def identity(self):
            return {"provider": "fixed", "model": str(self.broken)}

        async def open(self):
            if self.broken:
                raise OSError("the weights are gone")

        async def reply(self, request):
            return Reply("my card")

    report = earmark.run(calls(2), {"bad": Fixed(True), "good": Fixed(False)}, ray=nodes.address)
    outcomes = {(item["system"], item["outcome"] == "error") for item in report.items()}
    assert outcomes == {("bad", True), ("good", False)}
    assert "the weights are gone" in json.dumps(report.to_dict())


@pytest.mark.parametrize(
    ("machines", "actors"),
    [
        ([{"CPU": 2}, {"CPU": 1}, {}], [(1, 0)] * 3),
        ([{"CPU": 64}], [(8, 0)] * 8),
        ([{"CPU": 16, "GPU": 2}, {"CPU": 8}], [(8, 1)] * 2),
        ([{}], [(1, 0)]),
    ],
)
def test_each_actor_has_a_gpu_where_there_are_any(machines, actors):
    assert cluster.shares(machines) == actors
