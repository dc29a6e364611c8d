"""`evsim demo`."""

from pathlib import Path
from typing import Annotated

import typer

from evsim.cli import outputs
from evsim.cli.terminal import say, say_table, without_tracebacks
from evsim.simulation import Simulation


def demo(
    plot: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Save the plot of counts here.")
    ] = None,
) -> None:
    """Run the document archival walkthrough, and print its counts."""
    from evsim.samples.archival import walkthrough

    with without_tracebacks(), Simulation() as sim:
        outputs.check_plot_format(plot)
        outputs.check_writable([plot])
        say("Airports expire after ten minutes. A Function copies each two minutes before that.\n")
        moments = walkthrough(sim)
        say_table(
            ["Moment", "success", "source: stored / readable", "target", "metadata"],
            [
                [
                    m.name,
                    m.success,
                    f"{m.source_stored:,} / {m.source_readable:,}",
                    m.target,
                    m.metadata,
                ]
                for m in moments
            ],
        )
        say(f"\n{moments[-1].faithful:,} of {moments[-1].target:,} copies equal their originals.")
        if plot is not None:
            outputs.write_plot(sim, plot)
            say(f"Saved the plot as {plot}.")
