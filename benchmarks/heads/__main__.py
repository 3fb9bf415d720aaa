"""Fit the heads, and print their tables as Markdown. Finished fits are kept and reused.

From the repository's root: python -m benchmarks.heads [STUDY ...] [--data FOLDER] [--quick]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from activegp.encoders.language import ENGLISH, MULTILINGUAL
from activegp.loop.evaluation import OUTLIER_SCORE
from activegp.models.tuning.recipes import HEADS, RECIPES
from benchmarks.heads import published
from benchmarks.heads.fits import Fit, Fits
from benchmarks.heads.protocols import PROTOCOLS, VALIDATION
from benchmarks.labels.sets import Shelf

Tables = Iterator[tuple[str, pd.DataFrame]]

_E5 = "intfloat/e5-small-v2"  # a 12-layer MiniLM, ahead of the default on validation rows
_GP_HEADS = "tuned", "sngp", "due"
_QUICK_LABELS = 200


def thesis(fits: Fits, protocols: list[str], options: argparse.Namespace) -> Tables:
    """The thesis's heads by its recipe, and the other two by ours."""
    settings = {"english": (ENGLISH, options.seeds), "finnish": (MULTILINGUAL, 1)}
    recipes = {head: "thesis" if head in RECIPES["thesis"].heads else "default" for head in HEADS}
    ours = fits.measures(
        Fit(protocol, options.encoder or settings[protocol][0], recipe, head, seed)
        for protocol in protocols
        for seed in range(settings[protocol][1])
        for head, recipe in recipes.items()
    )
    both = pd.concat([published.thesis(), ours[ours.data != VALIDATION]])
    for question, number in published.QUESTIONS.items():
        rows = ["protocol", "head", *["uncertainty"] * (question != "classification")]
        yield f"Table {number}: {question}", _pivot(both[both.question == question], rows)


def best(fits: Fits, protocols: list[str], options: argparse.Namespace) -> Tables:
    """The GP head with the least validation loss, and its test figures, on one seed."""
    for protocol in protocols:
        encoder = options.encoder or (_E5 if protocol == "english" else ENGLISH)
        tried = fits.measures(Fit(protocol, encoder, "default", head, 0) for head in _GP_HEADS)
        quality = tried.measure.isin(["accuracy", "nll", "ece"])
        validated = tried[quality & (tried.data == VALIDATION)]
        chosen = validated[validated.measure == "nll"].set_index("head").value.idxmin()
        tested = tried[(quality & (tried.data == "test")) | (tried.uncertainty == OUTLIER_SCORE)]
        title = f"{protocol} on {encoder}: validation chooses {chosen}"
        yield title, _pivot(pd.concat([validated, tested]), ["head"])


STUDIES = {"thesis": (thesis, ["english", "finnish"]), "best": (best, ["english", "clinc150"])}


def main() -> None:
    options = _options()
    shelf = Shelf(options.data, 0, 0)
    fits = Fits(options.out / "fits", shelf, options.jobs, _QUICK_LABELS if options.quick else None)
    for name in options.studies or STUDIES:
        study, wanted = STUDIES[name]
        ready = [each for each in wanted if all(map(shelf.has, PROTOCOLS[each].sets))]
        for each in set(wanted) - set(ready):
            files = ", ".join(f"{own}.csv" for own in PROTOCOLS[each].sets if not shelf.has(own))
            print(f"{name}: leaving out {each}; put {files} in the --data folder")
        if ready:
            tables = study(fits, ready, options)
            page = "\n".join(f"{title}\n\n{_markdown(table)}\n" for title, table in tables)
            (options.out / f"{name}.md").write_text(page)
            print(page)


def _pivot(measures: pd.DataFrame, rows: list[str]) -> pd.DataFrame:
    table = measures.pivot_table("value", rows, ["data", "measure"], sort=False)
    return table.reindex(columns=pd.unique(measures.data), level=0)


def _markdown(table: pd.DataFrame) -> str:
    table = table.set_axis([" ".join(column) for column in table.columns], axis=1)
    cells = table.map("{:.3f}".format, na_action="ignore").fillna("").reset_index().astype(str)
    lines = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.heads", description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"of {', '.join(STUDIES)}")
    parser.add_argument("--out", type=Path, default=Path("runs", "heads"))
    parser.add_argument("--data", type=Path, help="holds NAME.csv for sets without an address")
    parser.add_argument("--quick", action="store_true", help=f"train on {_QUICK_LABELS} labels")
    parser.add_argument("--seeds", type=int, default=3, help="for the English tables (default: 3)")
    parser.add_argument("--encoder", help="in place of each protocol's own")
    parser.add_argument("--jobs", type=int, default=2, help="processes (default: 2)")
    options = parser.parse_args()
    if unknown := set(options.studies) - set(STUDIES):
        parser.error(f"unknown study {unknown.pop()!r}; choose from {', '.join(STUDIES)}")
    return options


if __name__ == "__main__":
    main()
