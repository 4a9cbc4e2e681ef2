"""The dynamic bounding box of Mojtahedi et al., in voxels. It knows nothing of networks or scans."""

from thrombus.box.clean import clean_mask
from thrombus.box.dynamic import DynamicBox, Search, Trial
from thrombus.box.geometry import Box
from thrombus.box.training import fit_initial_box, training_boxes

__all__ = ["Box", "DynamicBox", "Search", "Trial", "clean_mask", "fit_initial_box", "training_boxes"]
