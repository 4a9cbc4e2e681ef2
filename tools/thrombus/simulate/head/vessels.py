"""A random but connected tree of cerebral arteries, with veins, in atlas millimetres."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from thrombus.scan.grid import Array
from thrombus.simulate.texture import wiggle

STEP_MM = 0.5

# Typical courses on the right. Each branch starts wherever its parent happens to be.
ICA = [(30, -18, -72), (27, -13, -56), (17, -3, -50), (15, -3, -42), (14, -1, -35), (14, 8, -36),
       (13, 14, -32), (10, 9, -27), (11, 3.5, -25), (14.5, 3.5, -20)]  # fmt: skip
M1 = [(20, 5, -19), (26, 7.5, -20), (32, 9, -20), (37, 9, -20)]
M2 = [
    [(44, 4, -13), (46, -5, -4), (44, -18, 5), (48, -32, 14), (59, -36, 18)],
    [(40, 13, -12), (41, 13, 0), (41, 7, 12), (54, 7, 14)],
    [(42, 7, -10), (43, -2, 2), (41, -10, 16), (55, -12, 18)],
]
ACA = [(8, 6, -17), (2.5, 9, -15), (2.5, 20, -8), (3, 33, 3), (3, 28, 20), (3, 5, 31), (3, -25, 33)]
BASILAR = [(3, -32, -66), (0, -19, -50), (0, -13, -38), (0, -11, -28), (0, -12, -20)]
PCA = [(10, -13, -19), (19, -22, -16), (20, -35, -8), (15, -55, 0), (10, -80, 5)]
PCOM = [(10, -5, -22), (10, -13, -19)]
VEINS = [
    [(38, 4, -10), (28, 3, -15), (18, -3, -15), (20, -20, -11), (15, -36, -2), (0, -42, 5)],  # basal
    [(62, -15, 8), (56, 10, -8), (42, 21, -21), (28, 16, -26), (18, 8, -32)],  # Sylvian
    [(10, 5, 15), (3, -8, 10), (2, -28, 9), (0, -42, 5), (0, -65, -2), (0, -90, -16)],  # deep, straight
]
CAVERNOUS_SINUS = [(16, 14, -33), (15, 4, -36), (15, -7, -37)]
SAGITTAL_SINUS = [(0, 64, 25), (0, 38, 60), (0, -15, 78), (0, -68, 64), (0, -97, 20), (0, -94, -18)]
TRANSVERSE_SINUS = [(0, -94, -18), (32, -87, -23), (56, -60, -27), (50, -42, -45), (32, -28, -58)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Vessel:
    name: str
    side: int  # +1 right, -1 left, 0 midline
    points_mm: Array  # STEP_MM apart
    radii_mm: Array
    parent: "Vessel | None" = None
    fork: int = 0  # the parent's point that this vessel leaves from

    @cached_property
    def path_mm(self) -> Array:
        """Distance along the tree from its root, for each point."""
        start = 0.0 if self.parent is None else self.parent.path_mm[self.fork]
        return start + STEP_MM * np.arange(len(self.points_mm))


@cache
def _spline_basis(controls: int) -> Array:
    spline = CubicSpline(np.arange(controls), np.eye(controls), bc_type="natural")
    return spline(np.linspace(0, controls - 1, 12 * controls))


def curve(controls: ArrayLike) -> Array:
    """A smooth line through control points, sampled every STEP_MM."""
    points = np.asarray(controls, dtype=float)
    dense = _spline_basis(len(points)) @ points
    arc = np.r_[0, np.cumsum(np.linalg.norm(np.diff(dense, axis=0), axis=1))]
    return np.column_stack([np.interp(np.arange(0, arc[-1], STEP_MM), arc, axis) for axis in dense.T])


def random_walk(rng: Generator, start_mm: Array, heading: ArrayLike, length_mm: float) -> Array:
    """Control points of a meandering line, without its start."""
    turns = np.cumsum(rng.normal(0, 0.6, (max(2, round(length_mm / 6)), 3)), axis=0) + heading
    return start_mm + np.cumsum(6 * turns / np.linalg.norm(turns, axis=1, keepdims=True), axis=0)


class _Grower:
    """Draws one patient's vessels, which share a calibre, a tortuosity and an offset from the atlas."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.calibre = rng.uniform(0.72, 1.25)
        self.tortuosity = rng.uniform(0.3, 1.8)
        self.twigs = rng.uniform(0.3, 4)  # on each branch, on average
        self.offset_mm = rng.normal(0, (1, 2.5, 2.5))

    def course(self, typical: ArrayLike, side: int, scatter_mm: float) -> Array:
        controls = np.array(typical) * (side or 1, 1, 1)
        scatter = self.rng.normal(0, scatter_mm * self.tortuosity, controls.shape)
        return controls + self.offset_mm + self.rng.normal(0, 1.2, 3) + scatter

    def vessel(
        self,
        name: str,
        side: int,
        controls: Array,
        radii_mm: tuple[float, float],
        parent: Vessel | None = None,
        fork: int = -1,
    ) -> Vessel:
        points = curve(controls if parent is None else np.vstack([parent.points_mm[fork], controls]))
        along_mm = STEP_MM * np.arange(len(points))
        waves = wiggle(self.rng, along_mm, (8, 30), channels=4)
        points += 0.5 * self.tortuosity * waves[:, :3] * np.minimum(along_mm / 6, 1)[:, None]
        radii = np.linspace(*radii_mm, len(points)) * self.calibre * self.rng.uniform(0.88, 1.12)
        radii *= 1 + self.rng.uniform(0.02, 0.11) * waves[:, 3]
        return Vessel(name=name, side=side, points_mm=points, radii_mm=radii, parent=parent, fork=fork)

    def twig(self, parent: Vessel, largest_mm: float) -> Vessel:
        rng = self.rng
        fork = int(rng.integers(len(parent.points_mm)))
        heading = rng.normal((0.5 * parent.side, 0, 0.3), 0.8)
        controls = random_walk(rng, parent.points_mm[fork], heading, rng.uniform(10, 42))
        radius_mm = rng.uniform(0.3, largest_mm)
        return self.vessel("twig", parent.side, controls, (radius_mm, 0.6 * radius_mm), parent, fork)

    def anterior_circulation(self, side: int) -> list[Vessel]:
        rng = self.rng
        ica = self.vessel("ICA", side, self.course(ICA, side, 1.0), (rng.uniform(1.9, 2.7), 1.8))
        m1_course = self.course(M1, side, 1.3)[: rng.choice([1, 2, 3, 4], p=[0.04, 0.14, 0.25, 0.57])]
        sag = np.sin(np.linspace(1, 3.5, 4))[: len(m1_course), None] * rng.normal(0, (0, 2.5, 2.5))
        m1 = self.vessel("M1", side, m1_course + sag, (1.6, 1.4), ica)
        if rng.random() < 0.08:  # a stenosis, which narrows the artery but is no clot
            from_narrowest_mm = m1.path_mm - rng.choice(m1.path_mm)
            m1.radii_mm[:] *= 1 - rng.uniform(0.2, 0.55) * np.exp(-((from_narrowest_mm / 3) ** 2))
        m2 = [
            self.vessel("M2", side, self.course(course, side, 2.8), (rng.uniform(0.9, 1.4), 0.65), m1)
            for course in (M2[i] for i in rng.permutation(3)[: rng.integers(2, 4)])
        ]
        a1_mm = rng.uniform(0.05, 0.7) if rng.random() < 0.2 else 1.15
        pcom_mm = rng.uniform(0.8, 1.1) if rng.random() < 0.25 else rng.uniform(0.25, 0.6)
        return [
            ica,
            m1,
            *m2,
            self.vessel("ACA", side, self.course(ACA, side, 1.2), (a1_mm, 0.85), ica),
            self.vessel("PCom", side, self.course(PCOM, side, 1.0), (pcom_mm, pcom_mm), ica, -14),
            *(self.twig(m1, 1.0) for _ in range(rng.poisson(self.twigs / 2))),
            *(self.twig(branch, 1.1) for branch in m2 for _ in range(rng.poisson(self.twigs))),
        ]


def grow_vessels(rng: Generator) -> tuple[list[Vessel], list[Vessel]]:
    """One patient's arteries and veins."""
    grow = _Grower(rng)
    basilar = grow.vessel("basilar", 0, grow.course(BASILAR, 0, 2.0), (1.7, 1.45))
    arteries = [basilar]
    veins = [grow.vessel("sinus", 0, np.array(SAGITTAL_SINUS), (2.0, 3.2))]
    for side in (1, -1):
        arteries += grow.anterior_circulation(side)
        arteries.append(grow.vessel("PCA", side, grow.course(PCA, side, 1.5), (1.1, 0.7), basilar))
        veins += [
            grow.vessel("vein", side, grow.course(course, side, 2.2), (rng.uniform(0.4, 1.2), 1.2))
            for course in VEINS
            if rng.random() < 0.8
        ]
        veins.append(grow.vessel("sinus", side, np.multiply(TRANSVERSE_SINUS, (side, 1, 1)), (2.8, 2.8)))
        if rng.random() < 0.7:
            veins.append(grow.vessel("sinus", side, grow.course(CAVERNOUS_SINUS, side, 1.0), (3.2, 3.5)))
    return arteries, veins
