import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from thrombus.scan.grid import Grid
from thrombus.simulate.abdomen.background import procedural_background
from thrombus.simulate.abdomen.sac import KIND_SHARES, Sac
from thrombus.simulate.head.clot import place_clot
from thrombus.simulate.head.tubes import Tubes, footprint
from thrombus.simulate.head.vessels import STEP_MM, curve, grow_vessels

SEEDS = st.integers(0, 10_000)


@pytest.fixture(scope="module")
def abdomen():
    return procedural_background(np.random.default_rng(0))


def test_a_painted_tube_has_the_volume_of_its_capsule():
    line = curve([(-8, -3, -2), (8, 3, 2)])
    grid = Grid.covering(np.array([[-15.0] * 3, [15.0] * 3]), (0.4, 0.5, 0.6))
    painted_mm3 = footprint(Tubes.along(line, 1.5, 0, 0), grid).coverage.sum() * grid.voxel_mm3
    length_mm = np.linalg.norm(line[-1] - line[0])
    assert painted_mm3 == pytest.approx(np.pi * 1.5**2 * (length_mm + 2), rel=0.06)


@given(SEEDS)
def test_the_tree_is_connected_and_the_clot_lies_on_its_side(seed):
    rng = np.random.default_rng(seed)
    arteries, _ = grow_vessels(rng)
    for vessel in arteries:
        if vessel.parent:
            assert vessel.points_mm[0] == pytest.approx(vessel.parent.points_mm[vessel.fork], abs=STEP_MM)
    clot = place_clot(rng, arteries)
    assert (clot.centreline_mm[:, 0].mean() > 0) == (clot.side == "right")
    assert np.linalg.norm(clot.centreline_mm - clot.proximal_mm, axis=1).min() <= STEP_MM


def test_a_clot_is_dense_on_ncct_and_the_point_is_on_it(stroke_case):
    ncct, label = stroke_case.truth.volumes["ncct"], stroke_case.truth.volumes["label"]
    clot = label.array > 0
    assert (
        ncct.array[clot].mean()
        > np.median(ncct.array[ndimage.binary_dilation(clot, iterations=4) & ~clot]) + 5
    )
    assert np.linalg.norm(label.grid.to_world(np.argwhere(label.array)) - stroke_case.point, axis=1).min() < 1


@given(SEEDS, st.sampled_from(list(KIND_SHARES)))
def test_thrombus_lies_between_lumen_and_wall_unless_the_sac_is_clear(abdomen, seed, kind):
    sac = Sac(np.random.default_rng(seed), abdomen, kind, below_share=0.5)
    x, y = np.ogrid[-110:110, -60:140]
    section = sac.section((x + 1j * y).astype(np.complex64), sac.middle_mm)
    thrombus, lumen = section.thrombus > 0.5, section.lumen_mm < 0
    assert lumen.sum() > 50
    assert thrombus.any() == (kind != "clear")
    assert not (thrombus & (lumen | (section.outer_mm > 0))).any()
