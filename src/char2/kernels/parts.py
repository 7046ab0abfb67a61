"""Renders the pieces of C that standalone kernels and the library have in common."""

from collections.abc import Collection, Mapping

from char2.csource import render
from char2.kernels.tables import MatrixTables, on_both_nibbles, times


def shared_parts(
    matrices: Mapping[str, MatrixTables], algorithms: Collection[int]
) -> dict[str, str]:
    """Map the name of each header to its text."""
    values = {
        "matrices": matrices,
        "algorithms": algorithms,
        # C has no empty arrays, and the zero matrix has no shuffles.
        "most_shuffles": max(1, *(len(tables.shuffles) for tables in matrices.values())),
        "times_powers": [on_both_nibbles(times(1 << bit)) for bit in (1, 2, 3)],
        "bit_masks": [
            on_both_nibbles([15 * (nibble >> bit & 1) for nibble in range(16)]) for bit in range(4)
        ],
    }
    return {
        part: render(f"kernels/{part}.h.j2", **values)
        for part in ("matrices", "words", "vectors", "slices")
    }
