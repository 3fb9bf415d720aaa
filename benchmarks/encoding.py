"""Encoding speed beside sentence-transformers, in each precision and at its best batch size.

python benchmarks/encoding.py [FILE] [--rows N] [--encoder NAME]

All take turns, and each one's best time counts. Ours start with an empty cache, and fill it.
"""

import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from sentence_transformers import SentenceTransformer

import activegp
from activegp.encoders import Encoder
from activegp.encoders.language import ENGLISH
from activegp.encoders.precision import has_bfloat16

SIZES = 16, 32, 64
TURNS = 4


def timed(work):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["ACTIVEGP_CACHE"] = cache
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    bundled = Path(activegp.__file__).parent / "data" / "support_messages.csv"
    parser.add_argument("file", nargs="?", default=bundled, help="a CSV file with a text column")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--encoder", default=ENGLISH)
    options = parser.parse_args()
    texts = pd.read_csv(options.file)["text"].drop_duplicates()[: options.rows].tolist()

    ways = {}
    for precision in ("float32", "bfloat16") if has_bfloat16("cpu") else ("float32",):
        ours = Encoder(options.encoder, float32=precision == "float32")
        ways[precision, "activegp", 0] = partial(ours.encode, texts)
        peer = SentenceTransformer(options.encoder, model_kwargs={"dtype": precision})
        for size in SIZES:
            ways[precision, "sentence-transformers", size] = partial(
                peer.encode, texts, batch_size=size
            )
    turns = pd.DataFrame({way: timed(work) for way, work in ways.items()} for _ in range(TURNS))
    best = pd.Series(turns.min().to_dict()).groupby(level=[0, 1]).min().unstack()
    print(f"Seconds for {len(texts):,} texts\n{best.round(2)}")
    exact = torch.from_numpy(ways["float32", "sentence-transformers", SIZES[0]]())
    vectors = Encoder(options.encoder, cached=False).encode(texts).sentence
    least = torch.cosine_similarity(vectors, exact).min()
    print(f"The least cosine between our default and its float32 vectors: {least:.5f}")


if __name__ == "__main__":
    main()
