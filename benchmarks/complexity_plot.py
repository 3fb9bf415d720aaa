"""The complexity benchmark's picture."""

from matplotlib.figure import Figure

MEASURES = {
    "seconds": "seconds, conditioning included",
    "megabytes": "peak memory, MB",
    "error": "error, in standard deviations",
}
FIXED = {"points": "observations", "observations": "points"}


def plot(results, path):
    figure = Figure(figsize=(11, 10), layout="constrained")
    panels = figure.subplots(len(MEASURES), 2, sharex="col", sharey="row", height_ratios=[2, 1, 1])
    names = list(dict.fromkeys(results.sampler))
    for column, (axis, fixed) in zip(panels.T, FIXED.items(), strict=True):
        along = results[results.axis == axis].assign(megabytes=lambda runs: runs.megabytes.clip(1))
        column[0].set_title(f"With {along[fixed].iloc[0]:,} {fixed}")
        column[-1].set_xlabel(axis)
        for axes, (measure, label) in zip(column, MEASURES.items(), strict=True):
            for index, name in enumerate(names):
                runs, ours = along[along.sampler == name], name.startswith("activegp")
                style = {"linewidth": 2.5} if ours else {"linewidth": 1.3, "linestyle": "--"}
                axes.plot(
                    runs[axis], runs[measure], marker=".", color=f"C{index}", label=name, **style
                )
            axes.set(xscale="log", yscale="log", ylabel=label if axis == "points" else None)
            axes.grid(color="0.9")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    size = results.iloc[0]
    figure.suptitle(
        f"{size.draws} draws in {size.dimensions} dimensions. A line ends where a sampler passed a "
        "cap, refused or failed.",
        fontsize=11,
    )
    figure.savefig(path, dpi=100)
