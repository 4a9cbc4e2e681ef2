"""From the last box's mask to a result on the NCCT's grid."""

from thrombus.box import clean_mask
from thrombus.nets.tensors import as_tensor, as_volume, case_of
from thrombus.pipeline.steps import Data, Step
from thrombus.report.result import Result
from thrombus.scan.grid import Array
from thrombus.scan.resample import paste_mask, points_of, tight
from thrombus.stroke.anatomy import proximal_end, side_of, site_at
from thrombus.stroke.case import StrokeCase
from thrombus.stroke.display import stroke_display
from thrombus.stroke.measurements import ClotMeasurements, measure_clot

NEGATIVE_FACTOR = 0.5  # a clot that the networks miss leaves no doubt in their probabilities


class CleanClot(Step):
    stage = "finish"

    def __init__(self, *, closing_voxels: int, min_component_voxels: int) -> None:
        super().__init__()
        self.options = {"closing_voxels": closing_voxels, "min_component_voxels": min_component_voxels}

    def __call__(self, data: Data) -> Data:
        box = as_volume(data["pred"])
        cleaned = clean_mask(box.array[0], **self.options)
        return {**data, "pred": as_tensor(cleaned[None], box.affine, case_of(data["pred"]))}


class ReportClot(Step):
    """Puts the mask on the NCCT's grid under `pred`, and the `Result` under `result`."""

    stage = "measure"

    def __init__(self, *, measure: bool = True) -> None:
        super().__init__()
        self.measure = measure

    def __call__(self, data: Data) -> Data:
        case: StrokeCase = case_of(data["pred"])
        box = as_volume(data["pred"])
        mask = paste_mask(box.with_array(box.array[0]), case.scan.grid)
        result = report_clot(case, mask, measure=self.measure)
        return {**data, "pred": as_tensor(mask[None], case.scan.affine), "result": result}


def report_clot(case: StrokeCase, mask: Array, *, measure: bool = True) -> Result:
    clot = tight(case.scan.with_array(mask)) if mask.any() else None
    measured = ClotMeasurements.of_nothing()
    if clot:
        atlas_mm = case.aligned.to_atlas(points_of(clot))
        site = case.site or site_at(proximal_end(atlas_mm))
        case.details |= {
            "side": side_of(atlas_mm.mean(axis=0)),
            "site": site,
            "site_source": "by the locator" if case.site else "an estimate from the atlas",
        }
        if measure:
            measured = measure_clot(clot, case.scan, case.aligned_cta, case.aligned.from_atlas[0], site)
    else:
        case.certainty *= NEGATIVE_FACTOR
    values = vars(measured) if measure else {}
    return case.result(mask, values, searched=case.searched, display=stroke_display(case, clot))
