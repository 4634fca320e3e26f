import numpy as np
import pytest
import torch

from samevoice.models.families import ARCHITECTURES
from samevoice.models.model import GRAPHS
from samevoice.nets import build
from samevoice.nets.tracing import weightless_graph
from samevoice.runtime.cpu import float_engine
from samevoice.support.arrays import unit
from tests.standins import FRONT_ENDS, Reference


@pytest.fixture(scope="module", params=FRONT_ENDS)
def reference(request):
    return Reference(request.param)


def test_onnx_runtime_matches_the_authors(reference):
    engine = float_engine(reference.model)
    for features, expected in reference.cases:
        np.testing.assert_allclose(unit(engine.network(features)), expected, atol=1e-5)


def test_torch_matches_the_authors_whatever_is_in_the_padding(reference):
    model, cases = reference.model, reference.cases[:2]
    batch = torch.full((len(cases), 310, 80), 7.0)
    for row, (features, _) in zip(batch, cases, strict=True):
        row[: len(features)] = torch.from_numpy(features)
    network = build(model.network.family, model.network.sizes, model.tensors)
    with torch.no_grad():
        vectors = network(batch, torch.tensor([len(features) for features, _ in cases])).numpy()
    np.testing.assert_allclose(unit(vectors), [expected for _, expected in cases], atol=1e-5)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_shipped_graphs_are_current(name):
    network = build(ARCHITECTURES[name].family, ARCHITECTURES[name].sizes)
    stale = "run scripts/make_graphs.py"
    assert ((GRAPHS / f"{name}.onnx").read_bytes() == weightless_graph(network)) is True, stale
