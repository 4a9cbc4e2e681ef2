"""Paths through a tubular mask."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from thrombus.scan.geometry import smooth_line
from thrombus.scan.grid import Array, Grid, Volume
from thrombus.scan.resample import points_of, resample, sample

FINE_MM = 0.5
MOST_POINTS = 30_000  # a larger mask is followed more coarsely
BRANCH_DETOUR_MM = 4.0  # a point this far out of the way from end to end lies in a branch
END_MM = 1.5  # left out at each end, where the path starts from the rim and not the middle
REACH_MM = np.arange(0, 15, 0.05)


def neighbours(points_mm: Array, step_mm: float) -> sparse.csr_array:
    """The graph of lattice points that share a face, an edge or a corner."""
    first, second = KDTree(points_mm).query_pairs(1.8 * step_mm, output_type="ndarray").T
    lengths_mm = np.linalg.norm(points_mm[first] - points_mm[second], axis=1)
    return sparse.csr_array((lengths_mm, (first, second)), shape=(len(points_mm),) * 2)


def distances_from(graph: sparse.csr_array, start: int | np.integer) -> Array:
    return csgraph.dijkstra(graph, directed=False, indices=start)


def centreline(mask: Volume) -> Array:
    """The longest smooth path through the largest component, from surface to surface."""
    components, _ = ndimage.label(mask.array, np.ones((3, 3, 3)))
    largest = mask.with_array(
        (components == np.bincount(components[components > 0]).argmax()).astype(np.float32)
    )
    step_mm = max(FINE_MM, float(np.cbrt(largest.array.sum() * mask.grid.voxel_mm3 / MOST_POINTS)))
    grid = Grid.covering(mask.grid.corners_mm, step_mm)
    share = resample(largest, grid)
    # Below one half, so that thick slices that meet only at an edge stay joined.
    points_mm = points_of(Volume(share >= 0.3 * share.max(), grid.affine))
    graph = neighbours(points_mm, step_mm)
    _, pieces = csgraph.connected_components(graph, directed=False)
    joined = pieces == np.bincount(pieces).argmax()
    points_mm, graph = points_mm[joined], graph[joined][:, joined]
    from_start = distances_from(graph, distances_from(graph, 0).argmax())
    from_end, span_mm = distances_from(graph, from_start.argmax()), from_start.max()
    along_mm = (from_start - from_end) / 2
    used = (from_start + from_end - span_mm <= BRANCH_DETOUR_MM) & (np.abs(along_mm) <= span_mm / 2 - END_MM)
    rings = np.floor(along_mm[used] / (2 * step_mm))
    middles_mm = np.array([points_mm[used][rings == ring].mean(axis=0) for ring in np.unique(rings)])
    if len(middles_mm) < 5:  # as wide as it is long
        centre_mm = points_mm.mean(axis=0)
        axis = np.linalg.svd(points_mm - centre_mm, full_matrices=False)[2][0]
        return np.array(
            [_at_surface(largest, centre_mm, -axis), centre_mm, _at_surface(largest, centre_mm, axis)]
        )
    line = smooth_line(middles_mm, 1.5)
    return np.array(
        [
            _at_surface(largest, line[0], line[0] - line[3]),
            *line,
            _at_surface(largest, line[-1], line[-1] - line[-4]),
        ]
    )


def _at_surface(mask: Volume, start_mm: Array, direction: Array) -> Array:
    ray_mm = start_mm + np.outer(REACH_MM, direction / np.linalg.norm(direction))
    return ray_mm[np.argmin(sample(mask, ray_mm) >= 0.5)]
