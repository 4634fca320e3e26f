"""A real cluster of two nodes on 127.0.0.1, without usage reporting or the dashboard."""

import os
import signal
import socket
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import samevoice
from samevoice.audio.samples import Segment
from samevoice.formats.inputs import Recording

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on every system, this keeps Ray to loopback
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        # Even with reporting off, the dashboard's process asks cloud metadata services where it is.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        cluster.add_node(**node)
        yield cluster.address
        cluster.shutdown()


def sabotaged(folder):
    """Embedding that notes each node that it runs on, and kills the first worker that calls it."""

    def run_on_node(*arguments):
        import ray

        from samevoice.embedding import remote

        with suppress(FileExistsError):
            (folder / "killed").touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        (folder / f"node-{ray.get_runtime_context().get_node_id()}").touch()
        return remote._run_on_node(*arguments)

    return run_on_node


def test_two_nodes_give_the_local_vectors_despite_a_killed_worker(address, voices, tmp_path, monkeypatch):
    files = sorted(voices.glob("*.opus"))
    segments = [Segment(files[0], 0, 1), Segment(files[0], 1, 2), Segment(files[1], 0.5), Segment(files[1], 50, 51)]
    inputs = [*files * 3, *(Recording("segment", each) for each in segments), tmp_path / "gone.wav", b"not audio"]
    local = samevoice.load("builtin", precision="exact").embed(inputs)
    monkeypatch.setattr("samevoice.embedding.remote._run_on_node", sabotaged(tmp_path))
    remote = samevoice.load("builtin", precision="exact", ray=address).embed(inputs, cache=False)
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("node-*"))) == 2
    np.testing.assert_allclose(remote.vectors, local.vectors, atol=1e-6)
    assert remote.problems == local.problems


def test_dead_address_is_reported_at_once(cli, voices, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        outcome = cli("embed", voices, "--model", "builtin", "--ray", address, "-o", tmp_path / "v.npy")
    assert (outcome.status, "No Ray cluster answers" in outcome.stderr) == (1, True)
