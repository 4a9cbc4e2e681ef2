"""Training boxes simulated on the fly. Only the part of the head that a box sees is scanned."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from nibabel.affines import from_matvec
from numpy.random import Generator

from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.resample import resample
from thrombus.simulate.head.background import HeadBackground, procedural_background, real_backgrounds
from thrombus.simulate.head.patient import HeadPatient
from thrombus.simulate.head.scanner import acquire, random_protocols
from thrombus.simulate.texture import pose
from thrombus.stroke.sampling import AlignedScans

# Mostly small boxes, for more clots an hour; a few at full size, so that depth of context is learnt.
BOX_SHARES = {
    (32, 32, 32): 0.33,
    (48, 32, 32): 0.3,
    (48, 48, 32): 0.2,
    (64, 48, 48): 0.09,
    (48, 48, 80): 0.08,
}


class SimulatedBoxes:
    """Draws batches of boxes with soft labels, for `thrombus.training.SeededBatches`."""

    def __init__(
        self,
        *,
        backgrounds: str | Path | None,
        voxel_mm: float,
        windows_hu: Sequence[Sequence[float]],
        batch_voxels: int,
    ) -> None:
        self.backgrounds = [
            procedural_background(),
            *(real_backgrounds(Path(backgrounds)) if backgrounds else []),
        ]
        self.voxel_mm, self.windows_hu, self.batch_voxels = voxel_mm, windows_hu, batch_voxels

    def __call__(self, rng: Generator) -> dict[str, Array]:
        shape = list(BOX_SHARES)[rng.choice(len(BOX_SHARES), p=list(BOX_SHARES.values()))]
        count = max(1, round(self.batch_voxels / np.prod(shape)))
        backgrounds = [self.backgrounds[i] for i in rng.integers(len(self.backgrounds), size=count)]
        # The first box of a batch always shows a clot, so that its Dice loss is defined.
        boxes = [self._box(rng, head, shape, on_clot=i == 0) for i, head in enumerate(backgrounds)]
        return {"image": np.stack([box[0] for box in boxes]), "label": np.stack([box[1] for box in boxes])}

    def _box(
        self, rng: Generator, background: HeadBackground, shape: tuple[int, ...], *, on_clot: bool
    ) -> tuple[Array, Array]:
        on_clot = on_clot or rng.random() < 0.55
        patient = HeadPatient(rng, background, has_clot=on_clot or rng.random() < 0.4)
        size_mm = self.voxel_mm * np.array(shape)
        if on_clot and patient.clot:
            centre_mm = rng.choice(patient.clot.centreline_mm) + size_mm * rng.uniform(-0.3, 0.3, 3)
        else:  # wherever the moving box might wander
            centre_mm = patient.healthy_point_mm(rng) + rng.normal((0, 0, -3), rng.choice([4, 11]), 3)
        centred = Grid(shape, from_matvec(self.voxel_mm * np.eye(3), -size_mm / 2))
        box = centred.moved(pose((0, 0, 0), centre_mm))
        # The atlas alignment is never exact, and real arteries run in directions that ours do not.
        turn_deg = rng.normal(0, 40 if rng.random() < 0.25 else 7, 3)
        mirror = np.array([rng.choice([-1, 1]), 1, 1])
        seen = centred.moved(pose(turn_deg, centre_mm, rng.uniform(0.9, 1.1, 3) * mirror))
        box_to_atlas = seen.affine @ np.linalg.inv(box.affine)

        protocols = random_protocols(rng)
        reach_mm = seen.crop(tuple(slice(-2, n + 2) for n in shape)).corners_mm
        (ncct, clot), (cta, _) = (acquire(rng, patient, p, p.grid_over(reach_mm)) for p in protocols)
        to_ncct, to_cta = (protocol.atlas_to_world @ box_to_atlas for protocol in protocols)
        slip = pose((0, 0, 0), rng.normal(0, rng.choice([0.15, 0.45]), 3))  # nor is the CTA's
        near_cavity = background.near_cavity
        scans = AlignedScans(
            scans=(ncct, cta),
            from_atlas=(to_ncct, slip @ to_cta),
            near_cavity=Volume(near_cavity.array, protocols[0].atlas_to_world @ near_cavity.affine),
        )
        return scans.network_input(box, self.windows_hu), resample(clot, box.moved(to_ncct))[None]
