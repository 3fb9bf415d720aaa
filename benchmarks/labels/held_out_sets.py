"""Six labelled sets on which no default was chosen: their source files, and a reader for each."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pooch


class HeldOutSet(NamedTuple):
    repository: str  # on GitHub
    commit: str
    paths: tuple[str, ...]
    read: Callable[..., pd.DataFrame]  # from the local copy of each path, to `text` and `label`

    def fetch_table(self, cache_directory: Path) -> pd.DataFrame:
        """Download the files that are not cached. The commit pins them, in place of a checksum."""
        base_url = f"https://raw.githubusercontent.com/{self.repository}/{self.commit}"
        files = (
            pooch.retrieve(f"{base_url}/{path}", None, Path(path).name, cache_directory)
            for path in self.paths
        )
        return self.read(*map(Path, files))


def _read_binary_set(path: Path, text: str, label: str, classes: tuple[str, str]) -> pd.DataFrame:
    table = pd.read_csv(path, keep_default_na=False)
    return pd.DataFrame({"text": table[text], "label": table[label].map(dict(enumerate(classes)))})


def _read_politeness(path: Path) -> pd.DataFrame:
    return _read_binary_set(path, "Text", "Prediction_human", ("impolite", "polite"))


def _read_climate_stance(path: Path) -> pd.DataFrame:
    return _read_binary_set(path, "data_entry", "gold_label", ("other", "agrees"))


def _read_media_bias(path: Path) -> pd.DataFrame:
    return _read_binary_set(path, "text", "label", ("unbiased", "biased"))


def _read_implicit_hate(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, sep="\t", keep_default_na=False)
    table = table[table.implicit_class != "other"]
    return pd.DataFrame({"text": table.post, "label": table.implicit_class})


def _read_banking58(path: Path) -> pd.DataFrame:
    """Return the Banking77 rows of those classes that occur in the file's `predicted` field."""
    table = pd.DataFrame(json.loads(path.read_bytes()))
    return table.loc[table.label.isin(table.predicted), ["text", "label"]]


def _read_cebab(prompts_path: Path, annotations_path: Path) -> pd.DataFrame:
    """Return "aspect: review" with the annotators' majority label, without ties."""
    prompts = json.loads(prompts_path.read_bytes())
    votes: dict[str, list[str]] = {}
    for annotations in json.loads(annotations_path.read_bytes()).values():
        for item, label in annotations.items():
            votes.setdefault(item, []).append(label)
    rows = []
    for item, labels in votes.items():
        review_id, aspect = item.split("__")
        if len(modes := pd.Series(labels).mode()) == 1:
            rows.append((f"{aspect}: {prompts[review_id]['review']}", modes[0]))
    return pd.DataFrame(rows, columns=["text", "label"])


HELD_OUT = {
    "politeness": HeldOutSet(
        "kristinagligoric/cdi-tutorial",
        "1bcf3e0433de168293a712ed7aca2fc32a2959e7",
        ("data/politeness_dataset.csv",),
        _read_politeness,
    ),
    "climate-stance": HeldOutSet(
        "uiuc-kang-lab/llm-annotations",
        "ddb1585038476af3eadb30ab3f02d3ba7b327078",
        ("datasets/global_warming/global_warming.csv",),
        _read_climate_stance,
    ),
    "media-bias": HeldOutSet(
        "Media-Bias-Group/llm-annotations-annomatic",
        "d6298d3d4e706005a56ab313dff401a9fd9f4aa1",
        ("benchmark/zero-shot/all_runs_with_errors.csv",),
        _read_media_bias,
    ),
    "implicit-hate": HeldOutSet(
        "aspenywang/Implicit-Hate",
        "728402165565a00ced05e9509f24b25e2856d0ac",
        ("implicit-hate-corpus/implicit_hate_v1_stg2_posts.tsv",),
        _read_implicit_hate,
    ),
    "cebab": HeldOutSet(
        "nitaytech/AltTest",
        "18428b1f4f34ac61c4978bc180263b90111e7337",
        ("data/cebab_aspects/prompts.json", "data/cebab_aspects/human_annotations.json"),
        _read_cebab,
    ),
    "banking58": HeldOutSet(
        "KaiquanMah/llm-trust-lens",
        "d182a9b03e76cd8b3684782f37d109b01f068eca",
        ("results/round9-fewshot-nebiusqwen/results_Qwen3-30B-A3B_banking_0_13082.json",),
        _read_banking58,
    ),
}
