"""What a project keeps only to save time: the pool's features, and the latest tuning.

Each file is named after all that it was made from, so that none can be stale.
"""

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from activegp.encoders import Encoder, default_encoder
from activegp.encoders.hub import split_revision
from activegp.encoders.texts import blanks_uncounted
from activegp.loop.log import Log
from activegp.loop.pool import Pool, Prepared
from activegp.loop.refitting import Refitter
from activegp.loop.retuning import Retuner, Stage
from activegp.models.codec import Packer, unpack
from activegp.models.inputs import LocalInputs
from activegp.models.text_classifier import TextClassifier
from activegp.project.outputs import CACHE
from activegp.project.project import Project
from activegp.project.store import StoreError
from activegp.tables.writers import DRAFT_PREFIX, drafting

_SPARE_BYTES = 10**9  # of the disk, which a cache leaves for the labels

type Kept = tuple[Any, Tensor]  # parts of a model, and a row of numbers for each row of the pool


class ProjectPool(Pool):
    """A project's texts as they are now."""

    def __init__(self, project: Project, *, fine_tune: bool) -> None:
        self.texts, self._folder = project.texts(), project.folder / CACHE
        self._project, seed = project, project.settings.seed
        self.encoder_name = project.settings.encoder or default_encoder(self.texts)
        if project.settings.encoder is None:
            with suppress(StoreError):  # a read-only project can still be used
                project.configure(encoder=self.encoder_name)
        self._revision = project.settings.encoder_revision
        classifier = TextClassifier(encoder=self._format_pinned_name(), random_state=seed)
        super().__init__(self.texts, classifier, seed, fine_tune=fine_tune)

    @cached_property
    def encoder(self) -> Encoder:
        """The encoder at the project's hub commit, which the first use stores."""
        encoder = Encoder(self.encoder_name, revision=self._revision)
        if self._revision is None and (commit := encoder.checkpoint.commit):
            self._revision = self._store_revision(commit)
            self._classifier.set_params(encoder=self._format_pinned_name())
            if self._revision != commit:
                return Encoder(self.encoder_name, revision=self._revision)
        return encoder

    @property
    def is_kept(self) -> bool:
        """Whether `prepared` will be quick."""
        return (self._folder / self._name("features", ())).exists()

    @cached_property
    def prepared(self) -> Prepared:
        def make() -> Kept:
            with blanks_uncounted():
                inputs, originals, _ = self._classifier.fit_features(self.texts)
            return (self._classifier.features_, originals), inputs.tensor

        kept = self.recall("features", (), make)
        assert kept is not None
        assert isinstance(self._classifier, TextClassifier)
        (features, originals), inputs = kept
        classifier = self._classifier.with_features(self.encoder, features)
        return Prepared(classifier, LocalInputs(inputs), originals, self.texts)

    def recall(self, kind: str, key: object, make: Callable[[], Kept | None]) -> Kept | None:
        """Read the one file of a kind if it was made for this key, and otherwise replace it."""
        name = self._name(kind, key)
        if (kept := self._read(name)) is not None or (kept := make()) is None:
            return kept
        with suppress(OSError, SafetensorError):
            self._write(kind, name, kept)
        return self._read(name) or kept  # as later processes will see it, and paged out if need be

    def _store_revision(self, commit: str) -> str:
        """Pin the project to `commit` unless another process has pinned it; return the pin."""
        project = self._project
        with suppress(StoreError), project.changing():
            if project.settings.encoder == self.encoder_name:
                commit = project.settings.encoder_revision or commit
                project.configure(encoder_revision=commit)
        return commit

    def _format_pinned_name(self) -> str:
        if self._revision is None:
            return self.encoder_name
        return f"{split_revision(self.encoder_name)[0]}@{self._revision}"

    def _name(self, kind: str, key: object) -> str:
        digest = hashlib.sha256(json.dumps([self._digest, key]).encode()).hexdigest()
        return f"{kind}-{digest[:16]}.safetensors"

    @cached_property
    def _digest(self) -> str:
        seed, model = self._classifier.random_state, self.encoder.key
        digest = hashlib.sha256(json.dumps([version("activegp"), model, seed]).encode())
        for text in self.texts:
            digest.update(text.encode() + b"\xff")
        return digest.hexdigest()

    def _read(self, name: str) -> Kept | None:
        try:
            with safe_open(self._folder / name, "pt") as file:
                arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
                parts = json.loads(file.metadata()["parts"])
            model = unpack(parts, arrays, lambda tuned, *_: self.encoder.with_weights(tuned))
            return model, arrays["rows"]
        except (OSError, SafetensorError, ValueError, KeyError, TypeError):
            return None

    def _write(self, kind: str, name: str, kept: Kept) -> None:
        for old in self._folder.glob(f"{kind}-{'?' * 16}.safetensors"):
            old.unlink()
        for abandoned in self._folder.glob(f"{DRAFT_PREFIX}*"):
            shutil.rmtree(abandoned)
        packer, (parts, rows) = Packer(), kept
        if shutil.disk_usage(self._folder.parent).free > 2 * rows.nbytes + _SPARE_BYTES:
            metadata = {"parts": json.dumps(packer(parts))}
            with drafting(self._folder) as draft:
                save_file({**packer.arrays, "rows": rows.contiguous()}, draft / name, metadata)


class KeptRetuner(Retuner):
    def __init__(self, pool: ProjectPool, refitter: Refitter) -> None:
        super().__init__(pool, refitter)
        self._kept = pool

    def tune(self, log: Log) -> Stage | None:
        frozen, tune = self._pool.prepared.local, super().tune

        def make() -> Kept | None:
            stage = tune(log)
            return stage and (
                (stage.tuning, stage.seen),
                stage.inputs.tensor[:, frozen.tensor.shape[1] :],
            )

        audits = [row for row, reason in log.asked.items() if reason == "audit"]
        kept = self._kept.recall("tuning", [sorted(log.labels.items()), audits], make)
        if kept is None:
            return None
        (tuning, seen), tuned = kept
        return Stage.of(tuning, seen, frozen, tuned)
