"""Finding the occlusion: what the locator's network sees, what it should answer, and reading its answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from nibabel.affines import from_matvec

from thrombus.nets.precision import device_of
from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.resample import block_mean, shrink
from thrombus.stroke.anatomy import side_of
from thrombus.stroke.sampling import AlignedScans

# The intracranial ICA, M1 and M2 of both sides, in atlas millimetres. It is symmetric about the midline.
SEARCH_GRID = Grid((128, 64, 72), from_matvec(np.eye(3), [-63.5, -31.5, -51.5]))
ANSWER_GRID = SEARCH_GRID.rescaled((2, 2, 2))
ANSWER_MM = ANSWER_GRID.centres_mm.astype(np.float32)
SITES = ("ICA-T", "M1", "M2")
POINT, CLOT, FIRST_SITE = range(3)  # the channels of the answer
POINT_SIGMA_MM = 2.0
CENTRE_MM, CANDIDATE_MM = 5.0, 12.0  # how far round a peak its position, and its confidence, are gathered


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    atlas_mm: Array  # the clot's proximal end
    site: str
    confidence: float

    @property
    def side(self) -> str:
        return side_of(self.atlas_mm)


def locator_input(aligned: AlignedScans, windows_hu: Sequence[Sequence[float]]) -> Array:
    """NCCT and CTA on SEARCH_GRID. A missing CTA is all zero."""
    coarse = [
        shrink(scan.crop(scan.grid.region_around(SEARCH_GRID.moved(matrix).corners_mm, 4)), 1.0)
        for scan, matrix in zip(aligned.scans, aligned.from_atlas, strict=True)
    ]
    return replace(aligned, scans=coarse).network_input(SEARCH_GRID, windows_hu)


def locator_target(clot: Array, point_mm: Array | None, site: str | None) -> Array:
    """`clot` is each SEARCH_GRID voxel's share of clot. The point is a blob on its side that sums to 1."""
    target = np.zeros((FIRST_SITE + len(SITES), *ANSWER_GRID.shape), dtype=np.float32)
    target[CLOT] = np.minimum(2 * block_mean(Volume(clot, SEARCH_GRID.affine), np.full(3, 2)).array, 1)
    if point_mm is not None:
        squares_mm2 = np.where(
            ANSWER_MM[..., 0] * point_mm[0] >= 0, ((ANSWER_MM - point_mm) ** 2).sum(-1), np.inf
        )
        blob = np.exp((squares_mm2.min() - squares_mm2) / (2 * POINT_SIGMA_MM**2))
        target[POINT] = blob / blob.sum()
        if site in SITES:
            target[FIRST_SITE + SITES.index(site)] = target[POINT]
    return target


def point_log_probabilities(logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """In each hemisphere the voxels compete with each other, and with "no occlusion" at a logit of 0.

    Returns those of the voxels (batch, 2, voxels), and of no occlusion (batch, 2).
    """
    voxels = logits[:, POINT].reshape(len(logits), 2, -1)
    both = torch.nn.functional.pad(voxels, (1, 0)).log_softmax(dim=-1)
    return both[..., 1:], both[..., 0]


def read_candidates(logits: torch.Tensor, count: int) -> list[Candidate]:
    """The likeliest few occlusions in one answer (1, channels, X, Y, Z), best first."""
    probability = point_log_probabilities(logits)[0].exp().reshape(ANSWER_GRID.shape).cpu().numpy()
    sites = logits[0, FIRST_SITE:].softmax(dim=0).cpu().numpy()
    candidates = []
    for _ in range(count + 1):  # one more, because a low, broad peak can outweigh a sharp one
        peak_mm = ANSWER_MM[np.unravel_index(probability.argmax(), probability.shape)]
        distance_mm = np.linalg.norm(ANSWER_MM - peak_mm, axis=-1)
        near = (distance_mm <= CANDIDATE_MM) & (ANSWER_MM[..., 0] * peak_mm[0] > 0)
        centre = near & (distance_mm <= CENTRE_MM)
        if not probability[centre].any():
            break
        candidates.append(
            Candidate(
                atlas_mm=np.average(ANSWER_MM[centre], axis=0, weights=probability[centre]).astype(float),
                site=SITES[int((sites[:, near] @ probability[near]).argmax())],
                confidence=min(float(probability[near].sum()), 1.0),
            )
        )
        probability[near] = 0
    return sorted(candidates, key=lambda candidate: -candidate.confidence)[:count]


def locate(aligned: AlignedScans, network: Any, count: int) -> list[Candidate]:
    image = torch.from_numpy(locator_input(aligned, network.card["settings"]["windows_hu"]))
    with torch.inference_mode():
        return read_candidates(network(image[None].to(device_of(network))), count)
