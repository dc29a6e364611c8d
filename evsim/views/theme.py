"""What every figure shares: its frame, its axes and its legend. Time is plotted in seconds."""

from collections.abc import Sequence
from math import ceil, floor

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from evsim.clock import MILLISECOND, SECOND, Clock, format_duration, to_datetime
from evsim.errors import InvalidArgumentException
from evsim.views.palette import colour, look
from evsim.views.steps import Numbers

__all__ = [
    "SIZE",
    "axes",
    "colour",
    "count_axis",
    "duration_ticks",
    "escape",
    "legend",
    "look",
    "seconds",
    "style",
    "time_axis",
]

SIZE = (9.0, 3.4)
BINS = 700  # About one for each pixel across a plot.

_DAY_S = 86_400
_TICK_STEPS_S = [
    *(digit * 10.0**power for power in range(-6, 0) for digit in (1, 2, 5)),
    *(unit * count for unit in (1, 60) for count in (1, 2, 5, 10, 15, 30)),
    *(3600 * count for count in (1, 2, 3, 6, 12)),
    *(_DAY_S * count for count in (1, 2, 5, 10, 30, 60, 100, 200, 365, 730, 1825, 3650, 9125)),
]


def escape(text: object, limit: int = 80) -> str:
    """Text that matplotlib draws as it is, shortened in the middle."""
    shown = " ".join(str(text).split()).encode(errors="backslashreplace").decode()
    if len(shown) > limit:
        shown = f"{shown[: limit // 3]}…{shown[limit // 3 + 1 - limit :]}"
    return shown.replace("$", r"\$")


def axes(given: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """The user's axes, or new ones."""
    if isinstance(given, Axes):
        return given
    if given is not None:
        raise InvalidArgumentException(
            f"ax is one matplotlib Axes, such as plt.subplots()[1], not {given!r:.80}."
        )
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def style(ax: Axes, title: str | None = None) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.25, linewidth=0.6)
    ax.set_axisbelow(True)
    ax.tick_params(labelsize=9)
    if title is not None:
        # A fixed height spares matplotlib a search for one at each redraw.
        ax.set_title(escape(title, 100), fontsize=11, y=1.0, pad=8)


def legend(ax: Axes, handles: Sequence[Artist], x: float = 1.01) -> None:
    """To the right of the plot, where it hides nothing."""
    ax.legend(
        handles,
        # matplotlib would leave out a label that starts with an underscore.
        [" " + escape(handle.get_label(), 32) for handle in handles],
        loc="upper left",
        bbox_to_anchor=(x, 1),
        borderaxespad=0,
        handletextpad=0.4,
        frameon=False,
        fontsize=9,
    )


def seconds(clock: Clock, times_ns: Numbers | Sequence[int]) -> NDArray[np.float64]:
    return (np.asarray(times_ns, np.int64) - clock.start_ns) / SECOND


def time_axis(ax: Axes, clock: Clock, start_ns: int, end_ns: int) -> None:
    """Label seconds since the simulation's start as "90s", "5m" or "2d", as suits the span."""
    start_s, end_s = seconds(clock, [start_ns, end_ns])
    span_s = end_s - start_s or 1
    ax.set_xlim(start_s - span_s / 100, start_s + span_s * 1.01)
    duration_ticks(ax.xaxis)
    origin = f"{to_datetime(clock.start_ns):%Y-%m-%d %H:%M:%S}".removesuffix(":00")
    ax.set_xlabel(f"simulated time since {origin} UTC", fontsize=9)


def duration_ticks(axis: Axis) -> None:
    axis.set_major_locator(_RoundDurations())
    axis.set_major_formatter(FuncFormatter(lambda value, _: _duration(value)))


def count_axis(ax: Axes, label: str, peak: float, *, log: bool = False) -> None:
    """From zero, with whole-number ticks."""
    peak = max(peak, 1)
    if log:
        if ax.get_yscale() != "symlog":
            ax.set_yscale("symlog", linthresh=1, linscale=0.5)
            ax.yaxis.set_minor_locator(NullLocator())
        ax.set_ylim(0, peak * 1.6)
    else:
        if ax.get_yscale() != "linear":
            ax.set_yscale("linear")
        ax.set_ylim(0, peak * 1.06)
        ax.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    ax.set_ylabel(label + " (log scale)" * log, fontsize=9)


def round_duration_s(at_least_s: float) -> float:
    return next((step for step in _TICK_STEPS_S if step >= at_least_s), _TICK_STEPS_S[-1])


class _RoundDurations(Locator):
    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        return self.tick_values(*self.axis.get_view_interval())

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        step = round_duration_s((vmax - vmin) / 7)
        return [step * n for n in range(max(ceil(vmin / step), 0), floor(vmax / step) + 1)]


def _duration(value_s: float) -> str:
    span_ns = round(value_s * 1e6) * 1000
    if span_ns <= 0:
        return "0"
    return f"{span_ns / MILLISECOND:g}ms" if span_ns < SECOND else format_duration(span_ns)
