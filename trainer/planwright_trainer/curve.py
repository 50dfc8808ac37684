"""Plots the learning curve of one run, or of several in sequence."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .errors import BadInput
from .run_folder import RunFolder

_PANELS = {
    "loss": "Loss",
    "valid_episode_rate": "Episodes with a valid candidate",
    "speedup": "Speed-up (geometric mean)",
    "score": "Score (mean advantage)",
}


def learning_curve(runs: Sequence[RunFolder]) -> Figure:
    figure = Figure(figsize=(10, 6.5), layout="constrained")
    panels = dict(zip(_PANELS, figure.subplots(2, 2, sharex=True).flat, strict=True))
    offset = 0.0
    for number, run in enumerate(runs):
        history = run.history()
        if not history:
            raise BadInput(f"{run.path} has no checkpoint", "name the --out folder of a run")
        chosen = run.chosen() or {}
        for figure_name, panel in panels.items():
            for key, label, style in (
                (figure_name, "training", "-"),
                (f"held_out/{figure_name}", "held out", "o--"),
            ):
                if entries := [entry for entry in history if key in entry]:
                    panel.plot(
                        [offset + entry["step"] for entry in entries],
                        [entry[key] for entry in entries],
                        style,
                        color=f"C{number}",
                        label=f"{run.path.name}, {label}",
                    )
            if figure_name in chosen:
                panel.plot(offset + chosen["step"], chosen[figure_name], "k*", label="chosen")
        offset += max(entry["step"] for entry in history)

    for figure_name, panel in panels.items():
        panel.set(title=_PANELS[figure_name], xlabel="step")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        if lines := {str(line.get_label()): line for line in panel.lines}:
            panel.legend(lines.values(), lines.keys(), fontsize="small")
    return figure


def plot(runs: Sequence[RunFolder], file: Path) -> None:
    figure = learning_curve(runs)
    try:
        figure.savefig(file)
    except (OSError, ValueError) as error:
        raise BadInput(
            f"cannot write {file}: {error}", "name a .png, .svg or .pdf in a folder that exists"
        ) from None
