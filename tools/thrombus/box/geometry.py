"""Boxes of whole voxels. The third axis runs towards the head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Box:
    """From `start` up to but not including `stop`. Either may be negative."""

    start: tuple[int, ...]
    stop: tuple[int, ...]

    @classmethod
    def between(cls, start: ArrayLike, stop: ArrayLike) -> Self:
        return cls(*(tuple(int(n) for n in np.ravel(corner)) for corner in (start, stop)))

    @classmethod
    def around(cls, mask: Mask) -> Self:
        """The tight box round a mask, which must not be empty."""
        used = {}
        for axis in np.argsort(np.abs(mask.strides))[::-1]:  # only the first pass reads a whole CT
            used[axis] = np.flatnonzero(mask.any(axis=tuple(a for a in range(mask.ndim) if a != axis)))
            mask = mask[(slice(None),) * axis + (slice(used[axis][0], used[axis][-1] + 1),)]
        return cls.between(*np.transpose([(used[axis][0], used[axis][-1] + 1) for axis in sorted(used)]))

    @classmethod
    def enclosing(cls, boxes: Sequence["Box"]) -> Self:
        starts, stops = [box.start for box in boxes], [box.stop for box in boxes]
        return cls.between(np.min(starts, axis=0), np.max(stops, axis=0))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(stop - start for start, stop in zip(self.start, self.stop, strict=True))

    @property
    def region(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start, self.stop))

    def grown(self, below: Any, above: Any) -> Self:
        return self.between(np.subtract(self.start, below), np.add(self.stop, above))

    def shifted(self, offset: Any) -> Self:
        return self.grown(np.negative(offset), offset)

    def clipped_to(self, shape: Sequence[int]) -> Self:
        """The part of this box that lies in an array of that shape."""
        return self.between(np.maximum(self.start, 0), np.minimum(self.stop, shape))

    def padded_to(self, multiple: int) -> Self:
        """The nearest larger box whose sides a U-Net accepts.

        >>> Box((0, 0, 0), (48, 58, 81)).padded_to(16)
        Box(start=(0, -3, -7), stop=(48, 61, 89))
        """
        extra = np.negative(self.shape) % multiple
        return self.grown(extra // 2, extra - extra // 2)

    def within(self, outer: "Box") -> tuple[slice, ...]:
        """Where this box lies in an array that covers `outer`."""
        return self.shifted(np.negative(outer.start)).region
