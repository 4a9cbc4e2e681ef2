"""One simulated patient: what every tissue measures, before any scanner blurs it."""

import numpy as np
from numpy.random import Generator

from thrombus.scan.grid import AIR_HU, Array, Grid
from thrombus.scan.resample import resample
from thrombus.simulate.head.background import HEAD_GRID, HeadBackground, Parenchyma
from thrombus.simulate.head.clot import Clot, place_clot
from thrombus.simulate.head.tubes import CLOT, CTA, Tubes, footprint
from thrombus.simulate.head.vessels import Vessel, curve, grow_vessels, random_walk
from thrombus.simulate.texture import log_uniform, wiggle

# The clinoid processes and sphenoid ridge, and the edge of the tentorium: dense, and beside the arteries.
BONE_SPURS = [[(15, 7, -27), (19, 15, -26), (34, 23, -20), (48, 24, -14)], [(0, -5, -30), (8, -5, -27)]]
TENTORIUM = [(15, 5, -29), (17, -10, -26), (22, -28, -16), (12, -48, -2)]


class HeadPatient:
    """Anatomy in atlas millimetres. Healthy arteries and the clot are painted by the same code."""

    def __init__(self, rng: Generator, background: HeadBackground, *, has_clot: bool) -> None:
        self.background = background
        self.parenchyma = Parenchyma(rng, background)
        self.arteries, veins = grow_vessels(rng)
        self.clot: Clot | None = place_clot(rng, self.arteries) if has_clot else None
        blood_hu = float(np.clip(rng.normal(42, 5), 30, 55))
        bolus_hu = log_uniform(rng, 130, 520)
        venous_hu = bolus_hu * rng.triangular(0, 0.15, 0.95)
        filled_veins = [
            Tubes.along(v.points_mm, v.radii_mm, blood_hu, blood_hu + venous_hu * rng.uniform(0.4, 1))
            for v in veins
        ]
        clutter = [*filled_veins, *_strands(rng, blood_hu, bolus_hu)] if rng.random() < 0.85 else []
        self._beneath = [self._cisterns(rng), Tubes.join(clutter)]
        self._bone = _bone_spurs(rng, share=0.9 if background.featureless else 0.2)
        self._lumen = self._filled_arteries(rng, blood_hu, bolus_hu)
        self._calcium = self._wall_calcium(rng)

    def render(self, grid: Grid, phase: int) -> tuple[Array, Array]:
        """HU in the NCCT or CTA `phase`, and the share of each voxel that is clot, on an atlas-space grid."""
        region = HEAD_GRID.region_around(grid.corners_mm)
        hu = resample(self.parenchyma.render(region, enhanced=phase == CTA), grid, outside=AIR_HU)
        for tubes in self._beneath:
            footprint(tubes, grid).paint(hu, phase, spare_bone=True)
        footprint(self._bone, grid).paint(hu, phase)
        footprint(self._calcium, grid).paint(hu, phase)
        lumen, clot = footprint(self._lumen, grid), np.zeros(grid.shape, np.float32, order="F")
        lumen.paint(hu, phase)
        lumen.paint(clot, CLOT)
        return hu, clot

    def healthy_point_mm(self, rng: Generator) -> Array:
        """A point on the intracranial ICA, M1 or proximal M2 of either side."""
        trunks = [v.points_mm[-50:] if v.name == "ICA" else v.points_mm[:50] for v in self._trunks()]
        return rng.choice(np.vstack(trunks))

    def _trunks(self) -> list[Vessel]:
        return [vessel for vessel in self.arteries if vessel.name in ("ICA", "M1", "M2")]

    def _cisterns(self, rng: Generator) -> Tubes:
        """CSF round the arteries, against which even normal blood looks dense."""
        if rng.random() < 0.6:
            return Tubes.join([])
        width_mm, hu = rng.uniform(0.2, 1.6), rng.uniform(4, 22)
        return Tubes.join(
            [
                Tubes.along(
                    v.points_mm + 0.8 * wiggle(rng, v.path_mm, (10, 40), 3), v.radii_mm + width_mm, hu, hu
                )
                for v in self._trunks()
            ]
        )

    def _filled_arteries(self, rng: Generator, blood_hu: float, bolus_hu: float) -> Tubes:
        isodense = rng.random() < 0.06
        clot_hu = rng.uniform(22, 45) if isodense else float(np.clip(rng.normal(58, 8.5), 40, 80))
        uptake_hu, mottle_hu = rng.triangular(0, 0, 45), rng.uniform(0, 6)
        collaterals = rng.uniform(0, 0.1) if rng.random() < 0.25 else rng.uniform(0.1, 1)
        stagnant_mm = rng.uniform(0, 12) if rng.random() < 0.35 else 0.0
        refill_mm = log_uniform(rng, 0.5, 8)
        # Little contrast enters a blocked ICA.
        blind_end = rng.uniform(0, 0.8) if rng.random() < 0.25 else 1.0
        parts = []
        for vessel in self.arteries:
            waves = wiggle(rng, vessel.path_mm, (6, 25), channels=3)
            ncct_hu = blood_hu + 1.5 * waves[:, 0]
            contrast_hu = bolus_hu * rng.uniform(0.85, 1.05) * (1 + 0.04 * waves[:, 1])
            inside = np.zeros(len(waves), bool)
            if self.clot and vessel in self.clot.beyond_mm:
                beyond_mm = self.clot.beyond_mm[vessel]
                inflow = blind_end if vessel.name == "ICA" else 1
                refilled = collaterals * np.clip((beyond_mm - stagnant_mm) / refill_mm, 0, 1)
                contrast_hu = contrast_hu * np.where(beyond_mm < 0, inflow, refilled)
            if self.clot and vessel in self.clot.inside:
                inside = self.clot.inside[vessel]
                ncct_hu = np.where(inside, clot_hu + mottle_hu * waves[:, 0], ncct_hu)
                contrast_hu = np.where(inside, uptake_hu * np.abs(1 + 0.4 * waves[:, 2]), contrast_hu)
            radii_mm = vessel.radii_mm * np.where(inside, rng.uniform(0.95, 1.2), 1)  # a clot distends
            parts.append(Tubes.along(vessel.points_mm, radii_mm, ncct_hu, ncct_hu + contrast_hu, inside))
        return Tubes.join(parts)

    def _wall_calcium(self, rng: Generator) -> Tubes:
        trunks = self._trunks()
        carotids = [vessel for vessel in trunks if vessel.name == "ICA"]
        plaques = []
        for _ in range(rng.integers(1, 14) if rng.random() < 0.5 else 0):
            choices = carotids if rng.random() < 0.8 else trunks
            vessel = choices[rng.integers(len(choices))]
            end = 1 + rng.integers(max(0, len(vessel.points_mm) - 80), len(vessel.points_mm))
            span = slice(max(0, end - rng.integers(2, 10)), end)
            outward = rng.normal(size=3)
            centres = vessel.points_mm[span] + vessel.radii_mm[span, None] * outward / np.linalg.norm(outward)
            hu = log_uniform(rng, 130, 900)
            plaques.append(Tubes.along(centres, rng.uniform(0.5, 1.2), hu, hu))
        return Tubes.join(plaques)


def _bone_spurs(rng: Generator, share: float) -> Tubes:
    spurs = []
    for course in BONE_SPURS:
        for side in (1, -1):
            if rng.random() < share:
                line = curve(np.multiply(course, (side, 1, 1)) + rng.normal(0, 1.5, (len(course), 3)))
                hu = rng.uniform(250, 1100)
                base_mm, tip_mm = rng.uniform(0.7, 2.6, 2)
                spurs.append(Tubes.along(line, np.linspace(base_mm, tip_mm, len(line)), hu, hu))
    return Tubes.join(spurs)


def _strands(rng: Generator, blood_hu: float, bolus_hu: float) -> list[Tubes]:
    """Dura, and stray small vessels whose connections are too thin to see."""
    strands = []
    for side in (1, -1):
        if rng.random() < 0.5:
            line = curve(np.multiply(TENTORIUM, (side, 1, 1)) + rng.normal(0, 2, (len(TENTORIUM), 3)))
            hu = rng.uniform(45, 90)
            strands.append(Tubes.along(line, rng.uniform(0.4, 1.0), hu, hu + rng.uniform(0, 30)))
        for _ in range(rng.integers(10)):
            start = rng.uniform((5, -35, -35), (55, 30, 20)) * (side, 1, 1)
            line = curve(random_walk(rng, start, rng.normal(size=3), rng.uniform(12, 45)))
            hu = blood_hu + bolus_hu * rng.uniform(0.2, 1)
            strands.append(Tubes.along(line, rng.uniform(0.3, 0.9), blood_hu, hu))
    return strands
