"""Run the label benchmarks, and write their tables and plots. Finished runs are kept and reused.

From the repository's root: python -m benchmarks.labels [STUDY ...] [--data FOLDER] [--quick]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd

from activegp.encoders.language import ENGLISH
from benchmarks.labels.plots import AXES, plot
from benchmarks.labels.runs import PeerRun, Run
from benchmarks.labels.sets import Shelf
from benchmarks.labels.store import Store
from benchmarks.labels.studies import STUDIES

_FULL = {"pool": 4000, "test": 1500, "seeds": 5, "rounds": 20}
_QUICK = {"pool": 800, "test": 400, "seeds": 1, "rounds": 4}


def main() -> None:
    options = _options()
    size = _QUICK if options.quick else _FULL
    shelf = Shelf(options.data, size["pool"], size["test"])
    store = Store(options.out / "runs", shelf, options.encoder, options.jobs)
    plans = {}
    for name in options.studies or [name for name in STUDIES if STUDIES[name].by_default]:
        sets = options.sets or STUDIES[name].sets
        if missing := [each for each in sets if not shelf.has(each)]:
            print(f"{name}: leaving out {', '.join(missing)}; put NAME.csv in the --data folder")
        study = replace(STUDIES[name], sets=tuple(filter(shelf.has, sets)))
        plans[name] = study.runs(store, size["seeds"], size["rounds"])
    outcomes = store.outcomes(run for plan in plans.values() for _, run in plan)
    for name, plan in plans.items():
        if plan:
            rounds = pd.concat([_rounds(*each, outcomes) for each in plan], ignore_index=True)
            _report(name, rounds, options.out)


def _rounds(method: str, run: Run, outcomes: dict[Run, dict]) -> pd.DataFrame:
    table = pd.DataFrame(outcomes[run]).assign(set=run.set, method=method, seed=run.seed)
    settings = f"{run.strategy}, C={run.C}" if isinstance(run, PeerRun) else None
    return table.assign(round=table.index + 1, settings=settings)


def _report(name: str, rounds: pd.DataFrame, folder: Path) -> None:
    table = STUDIES[name].report(rounds)
    table.to_csv(folder / f"{name}.csv")
    print(f"\n{STUDIES[name].title}\n{table.to_string(float_format='%.2f', na_rep='')}")
    if name in AXES:
        plot(rounds, *AXES[name], folder / f"{name}.png")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.labels", description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"of {', '.join(STUDIES)}")
    parser.add_argument("--out", type=Path, help="default: runs/labels, or runs/labels-quick")
    parser.add_argument("--data", type=Path, help="holds NAME.csv for sets without an address")
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="in place of each study's own")
    parser.add_argument("--quick", action="store_true", help="one seed, four rounds, small pools")
    parser.add_argument("--encoder", default=ENGLISH)
    parser.add_argument("--jobs", type=int, default=2, help="processes (default: 2)")
    options = parser.parse_args()
    if unknown := set(options.studies) - set(STUDIES):
        parser.error(f"unknown study {unknown.pop()!r}; choose from {', '.join(STUDIES)}")
    options.out = options.out or Path("runs", "labels-quick" if options.quick else "labels")
    return options


if __name__ == "__main__":
    main()
