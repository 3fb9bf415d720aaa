"""How a text is prefixed with a prompt and split into windows of tokens."""

import re
from typing import NamedTuple

type Window = list[int]  # tokens

MAX_WINDOW_TOKENS = 512  # the cost of attention for each token grows with the window

# By model name: prompts that a model card requires for classification, and no model file declares.
_MODEL_CARD_PROMPTS = {
    r"(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)": "query: ",
    r"nomic-embed-text": "classification: ",
}


class Windowing(NamedTuple):
    """What vectors depend on beside the model's files. A saved model stores it."""

    fallback_prompt: str = ""  # for a model whose files declare no default prompt
    max_tokens: int | None = MAX_WINDOW_TOKENS  # None for the model's own limit
    repeats_prompt: bool = True  # in every window, and not only the first


FORMAT_2_WINDOWING = Windowing(max_tokens=None, repeats_prompt=False)  # also that of format 1


def get_model_card_prompt(model_name: str) -> str:
    """Return the prompt of the model's family, or "" if it has none."""
    prompts = _MODEL_CARD_PROMPTS.items()
    return next((prompt for pattern, prompt in prompts if re.search(pattern, model_name, re.I)), "")


def split_into_windows(
    tokens: Window, special_mask: list[int], prompt_tokens: Window, max_tokens: int
) -> list[Window]:
    """Split a tokenized text into the fewest windows of at most `max_tokens`, of similar length.

    Every window repeats the text's special tokens, and the `prompt_tokens` that it starts with.
    """
    if len(tokens) <= max_tokens:
        return [tokens]
    start, end = special_mask.index(0), len(tokens) - special_mask[::-1].index(0)
    for token in prompt_tokens:  # the last may have merged with the text's first
        if start == end or tokens[start] != token:
            break
        start += 1
    prefix, body, suffix = tokens[:start], tokens[start:end], tokens[end:]
    capacity = max_tokens - len(prefix) - len(suffix)
    if capacity < 1:
        raise ValueError(
            f"the encoder's prompt and special tokens take {len(prefix) + len(suffix)} tokens, "
            f"which leaves none for text in a window of {max_tokens}"
        )
    window_count = -(-len(body) // capacity)
    size = -(-len(body) // window_count)
    return [prefix + body[index : index + size] + suffix for index in range(0, len(body), size)]
