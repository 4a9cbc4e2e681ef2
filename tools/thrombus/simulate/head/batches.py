"""Training batches simulated on the fly. Only the part of the head that a network sees is scanned."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.affines import apply_affine
from numpy.random import Generator

from thrombus.scan.geometry import pose
from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.resample import resample
from thrombus.simulate.head.background import HeadBackground, procedural_background, real_backgrounds
from thrombus.simulate.head.patient import HeadPatient
from thrombus.simulate.head.scanner import Protocol, acquire, random_protocols
from thrombus.stroke.augmentation import batch_of_boxes, box_distortion, box_near, head_distortion
from thrombus.stroke.locator import SEARCH_GRID, locator_target
from thrombus.stroke.sampling import AlignedScans

OCCLUDED_SHARE = 0.8  # of the locator's heads; their other hemispheres are healthy too
TILT_SHARE = 0.15  # at that coarseness a tilted head looks much the same, and costs three times the voxels


class SimulatedHeads:
    def __init__(self, *, backgrounds: str | Path | None, windows_hu: Sequence[Sequence[float]]) -> None:
        self.folder, self.windows_hu = backgrounds, windows_hu
        self.settings: dict[str, Any] = {"backgrounds": backgrounds, "windows_hu": windows_hu}
        self.description = "simulated clots, painted into procedural heads" + (
            " and real normal head CTs" if backgrounds else ""
        )

    @cached_property
    def backgrounds(self) -> list[HeadBackground]:
        return [procedural_background(), *(real_backgrounds(Path(self.folder)) if self.folder else [])]

    def patient(self, rng: Generator, *, has_clot: bool) -> HeadPatient:
        return HeadPatient(rng, self.backgrounds[rng.integers(len(self.backgrounds))], has_clot=has_clot)

    def scan(
        self, rng: Generator, patient: HeadPatient, protocols: Sequence[Protocol], view: Grid, to_atlas: Array
    ) -> tuple[Array, Array]:
        """The network's input on `view`, and each voxel's share of clot. `to_atlas` distorts the view."""
        reach_mm = view.crop(tuple(slice(-2, n + 2) for n in view.shape)).moved(to_atlas).corners_mm
        images, clots = zip(
            *(acquire(rng, patient, p, p.grid_over(reach_mm)) for p in protocols), strict=True
        )
        to_ncct, *to_cta = (protocol.atlas_to_world @ to_atlas for protocol in protocols)
        slip = pose((0, 0, 0), rng.normal(0, rng.choice([0.15, 0.45]), 3))  # the CTA's alignment errs too
        near_cavity = patient.background.near_cavity
        scans = AlignedScans(
            scans=images,
            from_atlas=(to_ncct, *(slip @ matrix for matrix in to_cta)),
            near_cavity=Volume(near_cavity.array, protocols[0].atlas_to_world @ near_cavity.affine),
        )
        return scans.network_input(view, self.windows_hu), resample(clots[0], view.moved(to_ncct))


class SimulatedBoxes(SimulatedHeads):
    """For the segmenting networks: boxes with soft labels."""

    def __init__(self, *, voxel_mm: float, **options: Any) -> None:
        super().__init__(**options)
        self.voxel_mm = self.settings["voxel_mm"] = voxel_mm

    def draw(self, rng: Generator, *, voxels: int) -> dict[str, Array]:
        shape, on_clots = batch_of_boxes(rng, voxels)
        images, labels = zip(*(self._box(rng, shape, on_clot=on_clot) for on_clot in on_clots), strict=True)
        return {"image": np.stack(images), "label": np.stack(labels)[:, None]}

    def _box(self, rng: Generator, shape: tuple[int, ...], *, on_clot: bool) -> tuple[Array, Array]:
        patient = self.patient(rng, has_clot=on_clot or rng.random() < 0.4)
        point_mm = (
            rng.choice(patient.clot.centreline_mm)
            if on_clot and patient.clot
            else patient.healthy_point_mm(rng)
        )
        box = box_near(rng, point_mm, shape, self.voxel_mm, on_clot=on_clot)
        return self.scan(rng, patient, random_protocols(rng), box, box_distortion(rng, box))


class SimulatedSearches(SimulatedHeads):
    """For the locator: its whole view, scanned with pixels about as coarse as it reads."""

    def draw(self, rng: Generator, *, heads: int, without_cta_share: float) -> dict[str, Array]:
        images, labels = zip(*(self._head(rng, without_cta_share) for _ in range(heads)), strict=True)
        return {"image": np.stack(images), "label": np.stack(labels)}

    def _head(self, rng: Generator, without_cta_share: float) -> tuple[Array, Array]:
        patient, to_atlas = self.patient(rng, has_clot=rng.random() < OCCLUDED_SHARE), head_distortion(rng)
        protocols = [
            replace(
                protocol,
                pixel_mm=(pixel_mm := rng.uniform(0.85, 1.05)),
                slice_mm=max(protocol.slice_mm, pixel_mm),
                noise_hu=protocol.noise_hu * rng.uniform(0.45, 1),  # averaging pixels lowers it
            )
            for protocol in random_protocols(rng, TILT_SHARE)[: 1 if rng.random() < without_cta_share else 2]
        ]
        image, shares = self.scan(rng, patient, protocols, SEARCH_GRID, to_atlas)
        if not (clot := patient.clot):
            return image, locator_target(shares, None, None)
        return image, locator_target(
            shares, apply_affine(np.linalg.inv(to_atlas), clot.proximal_mm), clot.site
        )
