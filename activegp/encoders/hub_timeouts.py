"""Valid values for the environment variables that hold the Hugging Face hub's timeouts."""

import importlib
import os
from contextlib import suppress

_MIN_SECONDS = 10  # the default of huggingface_hub
_MAX_SECONDS = {"HF_HUB_ETAG_TIMEOUT": 30, "HF_HUB_DOWNLOAD_TIMEOUT": 300}


def read_timeouts() -> dict[str, int]:
    """Return each variable's seconds, clamped to its range. A non-number gives the minimum."""
    timeouts = dict.fromkeys(_MAX_SECONDS, _MIN_SECONDS)
    for variable, max_seconds in _MAX_SECONDS.items():
        with suppress(KeyError, ValueError):
            if (seconds := float(os.environ[variable])) > _MIN_SECONDS:  # false for NaN
                timeouts[variable] = int(min(seconds, max_seconds))
    return timeouts


def import_hub_constants() -> None:
    """Import `huggingface_hub.constants`, which raises `ValueError` on a non-integer timeout.

    Such a variable is unset for the duration of the import. Call this before any other import of
    huggingface_hub or transformers.
    """
    invalid = {}
    for variable in _MAX_SECONDS:
        try:
            int(os.environ.get(variable, 0))
        except ValueError:
            invalid[variable] = os.environ.pop(variable)
    try:
        importlib.import_module("huggingface_hub.constants")
    finally:
        os.environ.update(invalid)
