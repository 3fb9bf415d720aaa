"""Between a model's objects and a JSON tree, whose arrays and encoders are kept beside it."""

import os
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor

from activegp.encoders import Encoder
from activegp.encoders.tokenization import FORMAT_2_WINDOWING, Windowing
from activegp.models.schema import PARTS

_NAMES = {part.kind: name for name, part in PARTS.items() if part.kind}


class Packer:
    """Collects the arrays and the encoder of whatever it is called on."""

    def __init__(self) -> None:
        self.arrays: dict[str, Tensor] = {}
        self.encoder: Encoder | None = None

    def __call__(self, value: Any) -> Any:
        match value:
            case _ if type(value) in _NAMES:
                name = _NAMES[type(value)]
                fields = {
                    path.rpartition(".")[2]: attrgetter(path)(value)
                    for path in PARTS[name].fields.split()
                }
                return {"part": name, "fields": self(fields)["entries"]}
            case Tensor():
                return self._array("tensor", value)
            case np.ndarray():
                return self._array("ndarray", torch.from_numpy(value.copy()))
            case Encoder():
                self.encoder = value
                return {
                    "encoder": self(value.tuned),
                    "float32": value.float32,
                    "windowing": value.checkpoint.windowing._asdict(),
                }
            case dict():
                return {"entries": {key: self(entry) for key, entry in value.items()}}
            case list() | tuple():
                return [self(entry) for entry in value]
            case os.PathLike():
                return os.fspath(value)
            case np.generic():
                return self(value.item())
            case _ if value is None or type(value) in (bool, int, float, str):
                return value
        raise ValueError(
            f"cannot save {value!r}, a {type(value).__name__}; "
            "labels must be strings, numbers, booleans or tuples of them"
        )

    def _array(self, kind: str, values: Tensor) -> dict[str, Any]:
        narrowed = values.dtype == torch.float64 and values.equal(values.float().double())
        key, precision = str(len(self.arrays)), torch.float32 if narrowed else values.dtype
        self.arrays[key] = values.to(precision, copy=True, memory_format=torch.contiguous_format)
        return {kind: key, "narrowed": narrowed}


def unpack(
    tree: Any,
    arrays: Mapping[str, Tensor],
    encoder: Callable[[dict[str, Tensor], bool, Windowing], Encoder],
) -> Any:
    """Undo a `Packer`. `encoder` makes the saved one from `tuned`, `float32` and `windowing`."""

    def build(node: Any) -> Any:
        match node:
            case {"part": name, "fields": fields}:
                construct: Any = PARTS[name].build or PARTS[name].kind
                return construct(**build({"entries": fields}))
            case {"tensor": key, "narrowed": narrowed}:
                return arrays[key].double() if narrowed else arrays[key]
            case {"ndarray": key, "narrowed": narrowed}:
                return build({"tensor": key, "narrowed": narrowed}).numpy()
            case {"encoder": tuned, "float32": float32, "windowing": windowing}:
                return encoder(build(tuned), float32, Windowing(**windowing))
            case {"encoder": tuned}:  # formats 1, which was always float32, and 2
                return encoder(build(tuned), node.get("float32", True), FORMAT_2_WINDOWING)
            case {"entries": entries}:
                return {key: build(entry) for key, entry in entries.items()}
            case list():
                return tuple(map(build, node))
        return node

    return build(tree)
