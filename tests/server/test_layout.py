import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from samevoice.server.layout import lay_out


@given(st.lists(st.sampled_from([1, 2, 30, 3000]), min_size=1, max_size=30), st.booleans())
def test_no_clip_hides_another_and_each_is_in_its_disc(sizes, alike):
    centres = np.random.default_rng(0).standard_normal((len(sizes), 8), np.float32) * (not alike)
    discs, points = lay_out(centres, np.array(sizes))
    assert not KDTree(points).query_pairs(1.3)
    own = np.repeat(discs, sizes, axis=0)
    assert (np.linalg.norm(points - own[:, :2], axis=1) <= own[:, 2]).all()


def test_like_voices_are_near_one_another():
    rng = np.random.default_rng(0)
    kinds = np.arange(400) % 4
    centres = (3 * np.eye(16)[kinds] + 0.3 * rng.standard_normal((400, 16))).astype(np.float32)
    places = lay_out(centres, np.full(400, 10)).discs[:, :2]
    assert (kinds[KDTree(places).query(places, 2)[1][:, 1]] == kinds).mean() > 0.8
