"""Rebuild the shipped template: `pip install nilearn`, then `python -m thrombus.stroke.atlas.build`."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from scipy import ndimage

from thrombus.scan.grid import Volume
from thrombus.scan.nifti import read_nifti, write_nifti
from thrombus.stroke.atlas import CSF_HU, GREY_HU, TEMPLATE, WHITE_HU

CISTERN_MM = 12  # closing by this radius takes in the basal cisterns, where the arteries run
SUBARACHNOID_MM = 1.5


def _tissue_map(name: str) -> Volume:
    file = f"nilearn/datasets/data/mni_icbm152_{name}_tal_nlin_sym_09a_converted.nii.gz"
    volume = read_nifti(Path(str(distribution("nilearn").locate_file(file))))[0]
    return volume.with_array(volume.array / volume.array.max())


def build_template() -> Volume:
    grey, white = _tissue_map("gm"), _tissue_map("wm")
    pad = 2 * CISTERN_MM
    brain = np.pad(ndimage.binary_opening(grey.array + white.array > 0.4), pad)
    swollen = ndimage.binary_fill_holes(ndimage.distance_transform_edt(~brain) <= CISTERN_MM)
    cavity = ndimage.distance_transform_edt(swollen) > CISTERN_MM - SUBARACHNOID_MM
    hu = CSF_HU + (GREY_HU - CSF_HU) * grey.array + (WHITE_HU - CSF_HU) * white.array
    return grey.with_array(np.rint(hu * cavity[pad:-pad, pad:-pad, pad:-pad]).astype(np.uint8))


if __name__ == "__main__":
    write_nifti(TEMPLATE, build_template())
