"""What is compared: for each study, its sets, and the methods that run on each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from activegp.acquisition.strategies import SCORES
from activegp.models.tuning.recipes import HEADS
from benchmarks.labels import reports
from benchmarks.labels.few_shot import HeadRun, SetFitRun
from benchmarks.labels.frameworks import LOOPS, C, FrameworkRun
from benchmarks.labels.held_out_sets import HELD_OUT
from benchmarks.labels.peers import PENALTIES, STRATEGIES
from benchmarks.labels.runs import AllLabelsRun, OurRun, PeerRun, Run
from benchmarks.labels.sets import NINE, THINNED
from benchmarks.labels.store import Store

Method = Callable[[str, int, int], Run]  # from a set, a seed and the number of rounds

_PEER_SEED = 1000


@dataclass(frozen=True)
class BestPeer:
    """Stands for whichever peer has the highest mean curve on a seed of its own."""

    our_features: bool

    def contenders(self, name: str, rounds: int) -> list[PeerRun]:
        settings = [(strategy, C) for strategy in STRATEGIES for C in PENALTIES]
        return [PeerRun(name, _PEER_SEED, rounds, *each, self.our_features) for each in settings]


@dataclass(frozen=True)
class Study:
    title: str
    sets: tuple[str, ...]
    methods: dict[str, Method | BestPeer]
    report: Callable[[pd.DataFrame], pd.DataFrame]
    most_seeds: int = 5
    by_default: bool = True  # whether it runs when no study is named

    def runs(self, store: Store, seeds: int, rounds: int) -> list[tuple[str, Run]]:
        """Return each run with the name of its method. Peers are picked first."""
        cases = [(name, title, how) for name in self.sets for title, how in self.methods.items()]
        peers = [(name, how) for name, _, how in cases if isinstance(how, BestPeer)]
        trials = store.outcomes(run for name, how in peers for run in how.contenders(name, rounds))

        def make(name: str, how: Method | BestPeer, seed: int) -> Run:
            if not isinstance(how, BestPeer):
                return how(name, seed, rounds)
            best = max(how.contenders(name, rounds), key=lambda r: np.mean(trials[r]["accuracy"]))
            return replace(best, seed=seed)

        return [
            (title, make(name, how, seed))
            for name, title, how in cases
            for seed in range(min(seeds, self.most_seeds))
        ]


def _in_batches(strategy: str, size: int) -> Method:
    """The same number of labels as the usual rounds of 25."""
    return lambda name, seed, rounds: OurRun(
        name, seed, -(-rounds * 25 // size), strategy, batch_size=size
    )


def _on_labels(run: Callable[..., Run], labels: int) -> Method:
    return lambda name, seed, rounds: run(name, seed, 1, labels)


def _twice_as_long(name: str, seed: int, rounds: int) -> Run:
    return OurRun(name, seed, 2 * rounds, batch_size=25, review="always")


_PEER = BestPeer(our_features=False)
_AUTO = partial(OurRun, review="checkpoints")
_RANDOM = partial(OurRun, strategy="random")

STUDIES = {
    "saving": Study("Label saving", NINE, {"peer": _PEER, "activegp": _AUTO}, reports.saving),
    "held-out": Study(
        "Label saving on sets that no default was chosen on",
        tuple(HELD_OUT),
        {"peer": _PEER, "activegp": _AUTO},
        reports.saving,
    ),
    "ablation": Study(
        "Saving from each part",
        NINE,
        {
            "peer": _PEER,
            "peer on our features": BestPeer(our_features=True),
            "our classifier, random labels": _RANDOM,
            "activegp": _AUTO,
        },
        reports.savings,
    ),
    "names": Study(
        "Saving with class names",
        NINE,
        {
            "peer": _PEER,
            "no names": _AUTO,
            "true names": partial(OurRun, names="true"),
            "meaningless names": partial(OurRun, names="meaningless"),
        },
        reports.names,
    ),
    "tuning": Study(
        "Saving with fine-tuning",
        NINE,
        {"peer": _PEER, "frozen": _AUTO, "fine-tuned": partial(_AUTO, fine_tune=True)},
        reports.tuning,
        most_seeds=2,
    ),
    "setfit": Study(
        "Fine-tuning on random labels",
        ("trec6", "cr", "tweeteval_emotion"),
        {
            f"{name}, {labels} labels": _on_labels(run, labels)
            for labels in (100, 500)
            for name, run in {
                "SetFit, 200 steps": partial(SetFitRun, steps=200),
                "SetFit, 800 steps": partial(SetFitRun, steps=800),
                **{head: partial(HeadRun, head=head) for head in HEADS},
            }.items()
        },
        reports.few_shot,
        most_seeds=1,
        by_default=False,
    ),
    "drop-ins": Study(
        "Points of accuracy above each framework's own margin sampling",
        NINE,
        {
            **{
                f"{name}, {side}": partial(FrameworkRun, framework=name, ours=side == "ours")
                for name in LOOPS
                for side in ("margin", "ours")
            },
            **{name: partial(PeerRun, strategy=name, C=C) for name in STRATEGIES[1:]},
        },
        reports.drop_ins,
        most_seeds=3,
        by_default=False,
    ),
    "rare": Study(
        "Average precision for a rare class",
        ("review_nudging", "unfair_tos_en", *THINNED),
        {"random": _RANDOM, "auto": _AUTO},
        reports.rare,
    ),
    "numbers": Study(
        "Accuracy on tables of numbers",
        ("tab_phoneme", "tab_spambase"),
        {
            "forest, margin": partial(PeerRun, strategy="margin", C=None),
            "random": _RANDOM,
            "auto": _AUTO,
        },
        reports.numbers,
    ),
    "batches": Study(
        "Points of mean accuracy above random labels",
        ("trec6", "mr", "ag_news", "tweeteval_emotion", "banking77", "tab_phoneme"),
        {
            f"{strategy} {size}": _in_batches(strategy, size)
            for strategy in ("random", *SCORES)
            for size in (25, 50, 100)
        },
        reports.batches,
    ),
    "vayser": Study(
        "AUROC of the plain highest scores",
        ("subj", "scandisent_fi_mt_en"),
        {
            **{score: partial(OurRun, strategy=score, batch="top") for score in SCORES},
            "random": _RANDOM,
            "all labels": AllLabelsRun,
        },
        reports.vayser,
    ),
    "prices": Study(
        "Cost, with prices in proportion to length",
        NINE,
        {"prices ignored": _AUTO, "value for cost": partial(OurRun, priced=True)},
        reports.prices,
        most_seeds=3,
    ),
    "calibration": Study("Calibration", NINE, {"activegp": _AUTO}, reports.summarize_calibration),
    "stopping": Study(
        "Stopping",
        (*NINE, "review_nudging", "sms_spam_1pct"),
        {"activegp": _twice_as_long},
        reports.stopping,
        most_seeds=2,
    ),
    "doubts": Study(
        "Doubts, with 5% of the answers wrong",
        NINE,
        {"activegp": partial(OurRun, flipped=0.05)},
        reports.doubts,
        most_seeds=3,
    ),
}
