"""Where the arteries typically run, in atlas millimetres. Real ones differ by 5 mm or more."""

import numpy as np

from thrombus.scan.grid import Array

ICA_TERMINUS_MM = np.array([14.5, 3.5, -20.0])  # on the right
M1_END_MM = 38.0  # from the midline
_RIGHT_ARTERY_MM = np.array(
    [(14, 8, -36), (11, 4, -25), ICA_TERMINUS_MM, (26, 7.5, -20), (37, 9, -20), (44, 4, -13), (46, -5, -4)]
)
TYPICAL_ARTERY_MM = np.vstack([_RIGHT_ARTERY_MM, _RIGHT_ARTERY_MM * (-1, 1, 1)])


def side_of(atlas_mm: Array) -> str:
    return "right" if atlas_mm[0] > 0 else "left"


def downstream_mm(atlas_mm: Array) -> Array:
    """Rises along the flow, which climbs the ICA, runs outwards along M1 and climbs again in M2."""
    return np.abs(atlas_mm[..., 0]) + atlas_mm[..., 2]


def proximal_end(clot_mm: Array) -> Array:
    along_mm = downstream_mm(clot_mm)
    return clot_mm[along_mm <= along_mm.min() + 1.5].mean(axis=0)


def site_at(atlas_mm: Array) -> str:
    """An estimate from the position alone."""
    x, y, z = abs(atlas_mm[0]), *atlas_mm[1:]
    if not (5 < x < 62 and -25 < y < 28 and -50 < z < 15):
        return "unknown"
    if x < ICA_TERMINUS_MM[0] + 2 or (x < 22 and z < -28):
        return "ICA-T"
    return "M1" if x < M1_END_MM and z < -10 else "M2"
