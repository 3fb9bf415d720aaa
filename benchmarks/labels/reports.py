"""From the rounds of a study's runs to its table.

Each report takes one row for each round, with `set`, `method`, `seed`, `round` and the measures.
"""

import numpy as np
import pandas as pd
from scipy.stats import gmean

from activegp.loop.saving import labels_to_reach
from benchmarks.labels.frameworks import LOOPS
from benchmarks.labels.runs import CHECKPOINTS

_LEAST_SAVING, _MOST_SAVING = 0.5, 10


def mean_curves(rounds: pd.DataFrame) -> pd.DataFrame:
    """Average over the seeds."""
    return (
        rounds.groupby(["set", "method", "round"], sort=False).mean(numeric_only=True).sort_index()
    )


def times_cheaper(curve: pd.DataFrame, baseline: pd.DataFrame, spent: str = "labels") -> float:
    """How many times less `curve` spends to reach the baseline's last three rounds' mean."""
    target = baseline.accuracy.tail(3).mean()
    theirs, ours = (
        labels_to_reach(side[spent].to_numpy(), side.accuracy.to_numpy(), target)
        for side in (baseline, curve)
    )
    theirs = theirs or baseline[spent].iloc[-1]  # smoothing may leave the baseline just short
    return _LEAST_SAVING if ours is None else np.clip(theirs / ours, _LEAST_SAVING, _MOST_SAVING)


def savings(rounds: pd.DataFrame) -> pd.DataFrame:
    curves, methods = mean_curves(rounds), rounds.method[rounds.method != "peer"].unique()
    table = pd.DataFrame(
        {
            name: {
                how: times_cheaper(curves.loc[name, how], curves.loc[name, "peer"])
                for how in methods
            }
            for name in rounds.set.unique()
        }
    ).T
    return pd.concat([table, table.agg(["median", gmean]).rename({"gmean": "geometric mean"})])


def saving(rounds: pd.DataFrame) -> pd.DataFrame:
    peers = rounds[rounds.method == "peer"].groupby("set", sort=False).settings.first()
    final = 100 * mean_curves(rounds).accuracy.groupby(["set", "method"]).agg(_last_three).unstack()
    table = savings(rounds).rename(columns={"activegp": "times fewer labels"})
    table["best peer"], table["its final accuracy"], table["ours"] = (
        peers,
        final.peer,
        final.activegp,
    )
    return table


def names(rounds: pd.DataFrame) -> pd.DataFrame:
    def points_added(part: pd.DataFrame) -> pd.DataFrame:
        means = 100 * _by_method(part, "accuracy")
        return means[["true names", "meaningless names"]].sub(means["no names"], axis=0)

    parts = {"points after a round": rounds[rounds["round"] == 1], "points on average": rounds}
    added = _side_by_side({name: points_added(part) for name, part in parts.items()})
    return pd.concat([savings(rounds).join(added), added.agg(["mean"])])


def tuning(rounds: pd.DataFrame) -> pd.DataFrame:
    ours = rounds[rounds.method != "peer"]
    curves = mean_curves(ours).unstack("method")
    added = (100 * (curves.accuracy["fine-tuned"] - curves.accuracy.frozen)).groupby("set")
    tuned = ours[ours.method == "fine-tuned"]
    reviews = tuned.dropna(subset="review")
    truth, _, low, high = np.array([each["accuracy"] for each in reviews.review]).T
    held = pd.Series((low <= truth) & (truth <= high), reviews.index)
    errors = tuned.pivot_table("calibration_error", "set", "labels").filter(items=[100, 500])
    seconds = curves.seconds.groupby("set").last()
    table = pd.DataFrame(
        {
            "points added, on average": added.mean(),
            "in the worst round": added.min(),
            "in the last three": added.agg(_last_three),
            "intervals that held": held.groupby(reviews.set).mean(),
        }
    ).join([errors.add_prefix("ECE at "), seconds.add_prefix("seconds, ")])
    return pd.concat([savings(rounds).join(table), table.agg(["mean"])])


def few_shot(rounds: pd.DataFrame) -> pd.DataFrame:
    table = rounds.assign(
        method=rounds.method.str.rpartition(", ")[0], accuracy=100 * rounds.accuracy
    )
    measures = ["accuracy", "seconds", "predicting"]
    return table.groupby(["set", "labels", "method"], sort=False)[measures].mean()


def drop_ins(rounds: pd.DataFrame) -> pd.DataFrame:
    def points_added(part: pd.DataFrame) -> pd.DataFrame:
        means = 100 * _by_method(part, "accuracy")
        margins = [f"{name}, margin" for name in LOOPS]
        others = means.drop(columns=margins)
        own = [how.replace("ours", "margin") if "ours" in how else margins[1] for how in others]
        return others - means[own].to_numpy()

    last = rounds[rounds["round"] > rounds["round"].max() - 3]
    table = _side_by_side({"mean": points_added(rounds), "last three": points_added(last)})
    return pd.concat([table, table.agg(["mean"])])


def rare(rounds: pd.DataFrame) -> pd.DataFrame:
    seen = (
        rounds[rounds.classes_seen > 1].groupby(["set", "method", "seed"], sort=False).labels.min()
    )
    parts = {
        "mean": 100 * _by_method(rounds, "precision"),
        "final": 100 * _by_method(_final(rounds), "precision"),
        "labels to the first positive": _by_method(seen.reset_index(), "labels"),
    }
    return _side_by_side(parts)


def numbers(rounds: pd.DataFrame) -> pd.DataFrame:
    parts = {"mean": rounds, "final": _final(rounds)}
    return _side_by_side({name: 100 * _by_method(part, "accuracy") for name, part in parts.items()})


def batches(rounds: pd.DataFrame) -> pd.DataFrame:
    means = 100 * _by_method(rounds, "accuracy")
    scores = [method for method in means if not method.startswith("random")]
    return pd.DataFrame({how: means[how] - means[f"random {how.split()[-1]}"] for how in scores}).T


def vayser(rounds: pd.DataFrame) -> pd.DataFrame:
    parts = {"mean": rounds, "final": _final(rounds)}
    return _side_by_side({name: 100 * _by_method(part, "auroc").T for name, part in parts.items()})


def prices(rounds: pd.DataFrame) -> pd.DataFrame:
    """Cheap rows cost less but take more rounds, so the target is the baseline's halfway one."""
    curves, rows = mean_curves(rounds), {}
    for name in rounds.set.unique():
        plain, priced = (curves.loc[name, how] for how in ("prices ignored", "value for cost"))
        rows[name] = {
            "times cheaper": times_cheaper(priced, plain.head(-(-len(plain) // 2)), "cost"),
            "mean price paid": priced.cost.iloc[-1] / priced.labels.iloc[-1],
            "with prices ignored": plain.cost.iloc[-1] / plain.labels.iloc[-1],
        }
    table = pd.DataFrame(rows).T
    return pd.concat([table, table.agg([gmean]).rename({"gmean": "geometric mean"})])


def summarize_calibration(rounds: pd.DataFrame) -> pd.DataFrame:
    checkpoints = rounds[rounds.labels.isin(CHECKPOINTS)]
    errors = 100 * checkpoints.pivot_table("calibration_error", "set", "labels")
    names = {"mean": "calibration error, %", "max": "the same on the worst set, %"}
    return errors.agg(list(names)).rename(names).add_suffix(" labels")


def stopping(rounds: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (name, _), run in rounds.groupby(["set", "seed"], sort=False):
        advised = run[[review["enough"] for review in run.review]]
        stop = advised.iloc[0] if len(advised) else run.iloc[-1]
        rows.append(
            {
                "set": name,
                "runs stopped, %": 100 * (len(advised) > 0),
                "labels saved": run.labels.iloc[-1] - stop.labels,
                "points given up": 100 * (run.accuracy.iloc[-1] - stop.accuracy),
            }
        )
    return pd.DataFrame(rows).groupby("set", sort=False).mean()


def doubts(rounds: pd.DataFrame) -> pd.DataFrame:
    runs = rounds.dropna(subset="doubts_wrong")
    counts = [
        (sum(wrong), sum(wrong[:20]), sum(wrong[: len(wrong) // 10])) for wrong in runs.doubts_wrong
    ]
    columns = ["wrong labels", "of them, in the first 20", "in the first tenth"]
    table = pd.DataFrame(counts, runs.set, columns).groupby("set", sort=False).mean()
    return pd.concat([table, table.agg(["mean"])])


def _by_method(rounds: pd.DataFrame, measure: str) -> pd.DataFrame:
    return rounds.pivot_table(measure, "set", "method", sort=False)


def _final(rounds: pd.DataFrame) -> pd.DataFrame:
    return rounds.groupby(["set", "method", "seed"], sort=False).tail(1)


def _last_three(curve: pd.Series) -> float:
    return curve.tail(3).mean()


def _side_by_side(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table.add_prefix(f"{name}: ") for name, table in tables.items()], axis=1)
