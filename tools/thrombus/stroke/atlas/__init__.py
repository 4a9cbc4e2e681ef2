"""The CT-like brain template whose space the boxes are cut in."""

from functools import cache
from importlib.resources import files
from pathlib import Path

from thrombus.scan.grid import Volume
from thrombus.scan.nifti import read_nifti

TEMPLATE = Path(str(files(__name__) / "icbm152_ct.nii.gz"))
CSF_HU, GREY_HU, WHITE_HU = 8, 40, 29


@cache
def load_template() -> Volume:
    """The shipped template in HU at 1 mm, zero outside the brain."""
    return read_nifti(TEMPLATE)[0]
