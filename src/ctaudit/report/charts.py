"""The geometry of the page's plots. Bare SVG paths keep each under a kilobyte."""

import math
from dataclasses import dataclass

from ctaudit.report.measurements import Histogram, Order

WIDTH, HEIGHT = 240, 80
# What TVLA customarily takes for a leak. It is drawn as a guide and decides nothing.
CUSTOMARY_T = 4.5


@dataclass
class Chart:
    # By the class that styles them.
    paths: dict[str, str]
    left: str
    right: str
    top: str


def histogram(counts: Histogram) -> Chart:
    bins = max(len(counts.fixed), len(counts.random), 1)
    top = max([1, *counts.fixed, *counts.random])

    def outline(heights: list[int]) -> str:
        steps = (
            f"V{HEIGHT - HEIGHT * height / top:.0f}H{WIDTH * number / bins:.0f}"
            for number, height in enumerate(heights, 1)
        )
        return f"M0 {HEIGHT}{''.join(steps)}V{HEIGHT}"

    paths = {"random": outline(counts.random), "fixed": outline(counts.fixed)}
    end = counts.start + bins * counts.width
    return Chart(paths, f"{counts.start:,.0f}", f"{end:,.0f}", f"{top:,}")


def t_curve(samples: list[tuple[int, float | None]]) -> Chart | None:
    """The size of t, on a logarithmic axis of sample counts."""
    points = sorted((n, abs(t)) for n, t in samples if t is not None and math.isfinite(t))
    if not points:
        return None
    first, last = points[0][0], points[-1][0]
    span = math.log(last) - math.log(first) or 1
    top = math.ceil(max(CUSTOMARY_T + 1, *(t for _, t in points)))
    line = "L".join(
        f"{WIDTH * (math.log(n) - math.log(first)) / span:.0f} {HEIGHT * (1 - t / top):.0f}"
        for n, t in points
    )
    # The empty last step makes a lone point visible.
    paths = {"guide": f"M0 {HEIGHT * (1 - CUSTOMARY_T / top):.0f}H{WIDTH}", "curve": f"M{line}h0"}
    return Chart(paths, f"{first:,}", f"{last:,}", f"{top:,}")


def t_trace(tests: Order, instructions: int) -> Chart:
    """The size of t along a run. A leak can dwarf the limit, so the axis is logarithmic."""
    top = math.ceil(max([2 * tests.threshold, *tests.t_trace]))

    def height(t: float) -> str:
        return f"{HEIGHT * (1 - math.log1p(t) / math.log1p(top)):.0f}"

    steps = "".join(
        f"V{height(t)}H{WIDTH * number / len(tests.t_trace):.0f}"
        for number, t in enumerate(tests.t_trace, 1)
    )
    paths = {"guide": f"M0 {height(tests.threshold)}H{WIDTH}", "trace": f"M0 {HEIGHT}{steps}"}
    return Chart(paths, "1", f"{instructions:,}", f"{top:,}")
