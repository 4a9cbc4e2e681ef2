import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from thrombus.box import Box, DynamicBox, clean_mask, fit_initial_box, training_boxes

INITIAL = Box((-24, -24, -65), (24, 24, 15))
CLOTS = st.builds(
    lambda start, size: Box.between(start, np.add(start, size)),
    st.tuples(*[st.integers(-40, 20)] * 3),
    st.tuples(*[st.integers(1, 70)] * 3),
)


def oracle(*clots):
    """A perfect segmenter of cuboid clots."""

    def mask_of(box):
        x, y, z = np.ix_(*map(np.arange, box.start, box.stop))
        mask = np.zeros(box.shape, dtype=bool)
        for (x0, y0, z0), (x1, y1, z1) in ((clot.start, clot.stop) for clot in clots):
            mask |= (x >= x0) & (x < x1) & (y >= y0) & (y < y1) & (z >= z0) & (z < z1)
        return mask

    return lambda boxes: [mask_of(box) for box in boxes]


def test_a_clot_well_inside_needs_only_the_initial_box():
    search = DynamicBox().search(oracle(Box((-3, -3, -20), (3, 3, 0))))
    assert [(trial.step, trial.box, trial.voxels) for trial in search.trials] == [("initial", INITIAL, 720)]


@pytest.mark.parametrize(("stop", "grown_to"), [(18, 24), (19, 34), (28, 34), (29, 44)])
def test_only_a_face_with_five_clear_voxels_or_fewer_grows_by_ten(stop, grown_to):
    assert DynamicBox().search(oracle(Box((0, -3, -3), (stop, 3, 3)))).box == Box(
        INITIAL.start, (grown_to, 24, 15)
    )


@pytest.mark.parametrize(("length", "moves"), [(11, True), (12, False)])
def test_the_box_moves_only_under_100_voxels(length, moves):
    search = DynamicBox().search(oracle(Box((0, 0, -length), (3, 3, 0))))
    assert len(search.trials) == (7 if moves else 1)
    assert search.mask.sum() == 9 * length


def test_the_six_candidates_are_one_batch_and_the_fullest_wins():
    batches = []
    segment = oracle(Box((35, 0, 0), (40, 5, 5)), Box((0, -45, -9), (6, -39, -3)))
    search = DynamicBox().search(lambda boxes: batches.append(boxes) or segment(boxes))
    offsets = [tuple(np.subtract(box.start, INITIAL.start)) for box in batches[1]]
    assert offsets == [(-32, 0, 0), (32, 0, 0), (0, -32, 0), (0, 32, 0), (0, 0, -53), (0, 0, 53)]
    assert (search.box, search.mask.sum()) == (INITIAL.shifted((0, -32, 0)), 216)


def test_the_papers_stop_truncates_a_long_clot_and_more_growths_follow_it():
    segment = oracle(Box((0, -3, -3), (110, 3, 3)))
    paper, followed = DynamicBox().search(segment), DynamicBox(max_growths=16).search(segment)
    assert (paper.box.stop[0], paper.truncated) == (74, True)
    assert (followed.box.stop[0], followed.truncated, followed.mask.sum()) == (124, False, 110 * 36)


def test_each_step_can_be_switched_off():
    assert len(DynamicBox(moving=False).search(oracle()).trials) == 1
    assert DynamicBox(flexible=False).search(oracle(Box((0, 0, 0), (60, 5, 5)))).box == INITIAL


@given(CLOTS)
def test_a_clot_that_is_seen_at_all_is_followed_to_its_ends(clot):
    search = DynamicBox(max_growths=16).search(oracle(clot))
    assert not search.truncated
    if search.trials[0].voxels:
        assert Box.around(search.mask).shifted(search.box.start) == clot


@given(CLOTS)
def test_mirroring_the_clot_mirrors_the_search(clot):
    def mirrored(box):
        return Box((-box.stop[0], *box.start[1:]), (-box.start[0], *box.stop[1:]))

    assert DynamicBox().search(oracle(mirrored(clot))).box == mirrored(DynamicBox().search(oracle(clot)).box)


@given(CLOTS)
def test_padding_is_the_least_that_fits(box):
    padded = box.padded_to(16)
    assert all(n % 16 == 0 and 0 <= n - own < 16 for n, own in zip(padded.shape, box.shape, strict=True))
    assert np.ones(padded.shape)[box.within(padded)].shape == box.shape


@given(CLOTS, st.integers(0, 1000))
def test_the_five_training_boxes_keep_to_the_papers_offsets(clot, seed):
    boxes = training_boxes(np.random.default_rng(seed), clot)
    for box, share in zip(boxes, (0.2, 0.3, 0.5, 0.7, 0.9), strict=True):
        offsets = np.array([np.subtract(clot.start, box.start), np.subtract(box.stop, clot.stop)])
        assert (offsets >= -0.1 * np.array(clot.shape)).all()
        assert (offsets <= share * np.array([48, 48, 80])).all()


def test_the_fitted_box_holds_nine_clots_in_ten():
    clots = [Box((-2, -2, -5 * n), (n, 2, 2)) for n in range(1, 11)]
    assert fit_initial_box(clots) == Box((-2, -2, -45), (9, 2, 2))


def test_closing_joins_a_crumb_and_small_strays_go():
    mask = np.zeros((20, 9, 9), dtype=bool)
    mask[0:6, 3:6, 3:6] = mask[8, 3:6, 3:6] = True  # two voxels apart, and the clot touches the box
    mask[15, 3:6, 3:6] = True  # nine voxels
    assert Box.around(clean_mask(mask)) == Box((0, 3, 3), (9, 6, 6))
    assert clean_mask(mask).sum() == 81
    assert clean_mask(mask, closing_voxels=0).sum() == 54
    assert clean_mask(mask, min_component_voxels=9).sum() == 90


@given(arrays(bool, (6, 5, 4)), st.integers(0, 4))
def test_closing_only_adds_and_once_is_enough(mask, size):
    closed = clean_mask(mask, closing_voxels=size, min_component_voxels=0)
    assert (closed >= mask).all()
    assert np.array_equal(clean_mask(closed, closing_voxels=size, min_component_voxels=0), closed)
