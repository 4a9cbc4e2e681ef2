import numpy as np
import pytest

from thrombus.box import Box
from thrombus.stroke.selection import BlobSelection

BOX = Box((-10, -4, -4), (70, 4, 4))
SELECT = BlobSelection(
    sure_probability=0.8,
    gap_voxels=5,
    near_voxels=6,
    min_sure_near=20,
    min_sure_far=200,
    rim_probability=0.4,
    rim_voxels=2,
)


@pytest.mark.parametrize(
    ("rods", "kept"),
    [
        ({(0, 5): 0.9, (8, 10): 0.6, (30, 60): 0.9}, [(0, 5), (8, 10)]),  # a faint piece beside it counts
        ({(0, 5): 0.9, (5, 9): 0.45}, [(0, 7)]),  # it grows a little into what is nearly clot
        ({(0, 9): 0.6}, []),  # at the point, but unsure
        ({(30, 35): 0.9}, []),  # sure, but small and elsewhere
        ({(0, 9): 0.6, (30, 60): 0.9}, [(30, 60)]),  # the point is off
    ],
)
def test_which_rods_are_the_clot(rods, kept):
    probability = np.zeros(BOX.shape)
    for (start, stop), value in rods.items():
        probability[start + 10 : stop + 10, 2:6, 2:6] = value
    along = np.flatnonzero(SELECT(probability, BOX).any(axis=(1, 2))) - 10
    assert along.tolist() == [x for start, stop in kept for x in range(start, stop)]
