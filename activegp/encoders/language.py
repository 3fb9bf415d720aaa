"""The default encoder, chosen by the language of the texts."""

import random
import sys
import unicodedata
from collections.abc import Sequence

from py3langid.langid import MODEL_FILE, LanguageIdentifier

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_SAMPLE = 500
_FOREIGN_SHARE = 0.1  # in English sets, chat and tweets included, under 1% of texts look foreign


def default_encoder(texts: Sequence[str]) -> str:
    """Name the English or the multilingual encoder, and print the choice with its reason."""
    written = [text for text in texts if text]
    sample = random.Random(0).sample(written, min(len(written), _SAMPLE))
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    share = sum(_is_foreign(identifier.rank(_words(text))) for text in sample) / max(1, len(sample))
    if share >= _FOREIGN_SHARE:
        name, reason = MULTILINGUAL, f"about {share:.0%} of the texts are not in English"
    else:
        name, reason = ENGLISH, "the texts are in English"
    print(f"Encoder: {name} ({reason})", file=sys.stderr)
    return name


def _words(text: str) -> str:
    """The letters that a text starts with. Emoji and digits belong to no language."""
    return "".join(c if unicodedata.category(c)[0] in "LM" else " " for c in text[:500])


def _is_foreign(ranking: list[tuple[str, float]]) -> bool:
    """Short texts fit many languages, so another one must be far more likely than English."""
    language, probability = ranking[0]
    return language != "zxx" and probability > 20 * dict(ranking)["en"]  # zxx: no language
