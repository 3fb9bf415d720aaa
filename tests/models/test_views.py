"""The label-free views, against scikit-learn."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from activegp.models.spelling import Spelling
from activegp.models.views import Leading, Neighbourhood

ROWS = np.random.default_rng(0).normal(size=(450, 16)) * 0.8 ** np.arange(16)


def test_neighbours_are_exact_and_a_row_is_never_its_own():
    reference = normalize(ROWS[:400])
    search = NearestNeighbors(n_neighbors=10, metric="cosine").fit(reference)
    distances, nearest = map(
        np.vstack, zip(search.kneighbors(), search.kneighbors(ROWS[400:]), strict=True)
    )
    means = np.einsum("rk,rkc->rc", softmax(-10 * distances, axis=1), reference[nearest])
    view = Neighbourhood.fit(torch.from_numpy(ROWS[:400]))
    assert_allclose(view(torch.from_numpy(ROWS)), normalize(means - means[:400].mean(0)), atol=1e-9)


def test_leading_directions_compare_rows_through_the_covariance():
    rows = torch.from_numpy(ROWS)
    view, stretched = Leading.fit(rows, seed=0)(rows), ROWS @ ROWS.T @ ROWS @ ROWS.T
    lengths = np.sqrt(stretched.diagonal())
    assert_allclose(view @ view.T, stretched / np.outer(lengths, lengths), atol=1e-6)


def test_spelling_keeps_the_cosines_of_centred_tfidf():
    rng = np.random.default_rng(0)
    phrases = ["Error E404!", "error e500", "pin pin PIN", "päivää 😀", "a b", "refund, please"]
    texts = rng.choice(phrases, 240).tolist()
    tfidf = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
    weights = tfidf.fit_transform(texts).toarray()
    expected = normalize(weights - weights.mean(0))
    view = Spelling.fit(texts, seed=0)(texts)
    assert_allclose(view @ view.T, expected @ expected.T, atol=1e-4)


SPELLING = Spelling.fit([f"order {number} is late" for number in range(200)], seed=0)


@given(st.lists(st.text(max_size=30) | st.just("order 12 is late"), min_size=1, max_size=5))
def test_a_texts_spelling_is_finite_and_does_not_depend_on_its_batch(texts):
    together = SPELLING(texts)
    assert together.isfinite().all()
    assert_allclose(together[-1], SPELLING(texts[-1:])[0], atol=1e-6)
