"""The heads, and the settings of a training. This needs only the standard library."""

import math
from dataclasses import dataclass

HEADS = ("gp", "tuned", "linear", "sngp", "due")
BATCH_SIZE = 32
_LONGEST = 1250  # steps, unless one epoch takes more


@dataclass(frozen=True)
class Recipe:
    published: bool  # whether heads start, learn and are calibrated as in the thesis's listing
    frozen_share: float  # of the layers
    dropout: bool
    contrast: float  # the weight of the contrastive loss
    smoothing: float  # of the labels

    @property
    def heads(self) -> tuple[str, ...]:
        return HEADS[2:] if self.published else HEADS

    def steps(self, labels: int) -> int:
        """Few labels are seen many times, 2,000 to 20,000 twice, and 40,000 or more once."""
        epoch = math.ceil(labels / BATCH_SIZE)
        if self.published:
            return epoch
        return max(round(3 * math.sqrt(labels)), min(2 * epoch, _LONGEST), epoch)

    def rate(self, head: str, width: int, depth: int) -> float:
        """The encoder's peak learning rate. Wider and deeper networks take smaller steps."""
        if self.published:
            return 2e-5 if head == "sngp" else 3e-5
        return min(2e-4 * 384 / width * math.sqrt(6 / depth), 1e-3)


RECIPES = {
    "default": Recipe(
        published=False, frozen_share=1 / 3, dropout=False, contrast=1, smoothing=0.05
    ),
    "thesis": Recipe(published=True, frozen_share=0, dropout=True, contrast=0, smoothing=0),
}
