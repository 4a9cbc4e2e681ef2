"""Telling an angiogram of the head from a plain scan by its pixels."""

from typing import Any

import numpy as np
from scipy import ndimage

from thrombus.scan.grid import Array

BRAIN_HU, VESSEL_HU = (-10, 70), 85


def vessel_dots(hu: Array, pixel_mm: float) -> Array:
    """Bright spots amid the brain in each slice (X, Y, S). Bone is too broad to count."""

    def square(width_mm: float) -> dict[str, Any]:
        return {"size": max(1, round(width_mm / pixel_mm)), "axes": (0, 1)}

    hu = ndimage.uniform_filter(hu.astype(np.float32), **square(1.5))
    brain = ((hu > BRAIN_HU[0]) & (hu < BRAIN_HU[1])).astype(np.float32)
    amid_brain = ndimage.uniform_filter(brain, **square(16)) > 0.8
    return (hu == ndimage.maximum_filter(hu, **square(5))) & amid_brain & (hu > VESSEL_HU)
