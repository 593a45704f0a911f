"""What a slider move costs, and what opening a long episode costs."""

import io
import time
from functools import partial
from itertools import cycle

from matplotlib.figure import Figure

import hivekit as hk
from tests.benchmarks.timing import report, seconds

cpu_seconds = partial(seconds, clock=time.process_time)


def slider():
    tuner = hk.view(hk.simulate(200_000, seed=1))
    control, thresholds = tuner.form.controls["quorum.threshold"], cycle([4, 3])
    table = tuner.summary()

    def move_there_and_back():
        control.value = next(thresholds)
        control.value = next(thresholds)

    def compare_both():
        for threshold in (4, 3):
            arm = tuner.form.policy.replace({"quorum.threshold": threshold})
            hk.compare(tuner.train, arm, progress=False).summary()

    figure = Figure(figsize=(5.8, 2.8), dpi=144, layout="constrained")
    hk.plots.tradeoff(table, ax=figure.add_subplot())
    moved, ran = cpu_seconds(move_there_and_back) / 2, cpu_seconds(compare_both) / 2
    drew = cpu_seconds(lambda: figure.savefig(io.BytesIO(), format="png"))
    assert tuner.error is None
    report(
        f"A slider move on {len(tuner.train):,} rooms, to new figures and plot",
        f"{1000 * moved:.0f} ms: {moved / ran:.1f}x the bare comparison ({1000 * ran:.0f} ms), "
        f"and {moved / (drew + ran):.1f}x with a bare redraw ({1000 * drew:.0f} ms) added",
        "at most 3x",
    )


def episode_of(rows):
    """Wide rounds and a short prompt keep the making of it quick."""
    seats = {f"seat{n}": lambda turn: "!question Why?" for n in range(10)}
    policy = {"turn_budget": rows - 1, "round_width": 10, "revealed_width": 10}
    episode = hk.Episode("Talk.", seats, policy=policy)
    episode.run()
    return episode


def player():
    short, long = episode_of(50), episode_of(5000)
    few, many = (cpu_seconds(lambda e=e: hk.view(e)._repr_mimebundle_()) for e in (short, long))
    report(
        "Opening the player on 5,000 rows",
        f"{1000 * many:.0f} ms: {many / few:.2f}x the time on 50 rows",
        "at most 2x",
    )


if __name__ == "__main__":
    slider()
    player()
