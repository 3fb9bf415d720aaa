"""The parts of a saved model, by the names under which they are stored.

This table is the format: a saved model can build these and nothing else. Renaming a field, or
changing what a part computes, needs a new `FORMAT` and a migration from the last one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from activegp.models import novelty, text_features, trends, vector_views, views
from activegp.models.latent import LatentModel
from activegp.models.spelling import Spelling
from activegp.models.tuning.blend import Blend, Direction
from activegp.models.tuning.fitting import Tuning
from activegp.models.tuning.heads import HeadModel, Pooler
from activegp.models.vector_features import VectorFeatures
from activegp.samplers import exact, fourier, kernels, laplace, matheron, profiles, spectrum
from activegp.samplers.inducing import InducingBasis
from activegp.samplers.likelihoods import Gaussian
from activegp.samplers.newton import Weights
from activegp.samplers.prior import Prior, PriorMean
from activegp.samplers.process import InducingProcess

FORMAT = 3


class Part(NamedTuple):
    kind: type | None  # None for a part that only earlier formats have
    fields: str  # attributes, with spaces between; the last name of each is a keyword of `build`
    build: Callable[..., Any] | None = None  # by default, the class itself


def _inducing_process(prior: Prior, points: Tensor, noise: Tensor, **rest: Any) -> InducingProcess:
    """The Cholesky factor is quicker to compute again than it is small."""
    return InducingProcess(prior, InducingBasis.at(prior.kernel, points, noise), **rest)


def _migrate_embeddings(columns: Any, standardise: Any, **embedding: Any) -> VectorFeatures:
    values = vector_views.ValueView(np.arange(len(columns)), standardise)
    return VectorFeatures(
        columns, (1 / 3,) * 3, values=values, embedding=vector_views.EmbeddingViews(**embedding)
    )


def _migrate_table(
    columns: Any, knots: Any, standardise_quantiles: Any, standardise: Any
) -> VectorFeatures:
    indices = np.arange(len(columns))
    quantiles = vector_views.QuantileView(indices, knots, standardise_quantiles)
    return VectorFeatures(columns, (1.0,), quantiles, vector_views.ValueView(indices, standardise))


def _migrate_counts(columns: Any, axes: Any) -> VectorFeatures:
    return VectorFeatures(columns, (1.0,), lsa=vector_views.LSAView(np.arange(len(columns)), axes))


PARTS = {
    "text features": Part(text_features.TextFeatures, "meaning neighbourhood leading spelling"),
    "meaning": Part(text_features.Meaning, "sentence_mean layer_mean layer_scale layer_axes"),
    "neighbourhood": Part(views.Neighbourhood, "reference centre same"),
    "leading": Part(views.Leading, "axes"),
    "spelling": Part(Spelling, "grams rarity axes centre"),
    "vector features": Part(
        VectorFeatures,
        "columns view_weights quantiles values embedding lsa quantile_weight trend_weight",
    ),
    "quantile view": Part(vector_views.QuantileView, "columns knots standardizer"),
    "value view": Part(vector_views.ValueView, "columns standardizer"),
    "embedding views": Part(vector_views.EmbeddingViews, "leading neighbourhood axes"),
    "lsa view": Part(vector_views.LSAView, "columns axes"),
    "standardiser": Part(vector_views.Standardiser, "mean scale"),
    "embeddings": Part(None, "columns standardise leading neighbourhood axes", _migrate_embeddings),
    "table": Part(None, "columns knots standardise_quantiles standardise", _migrate_table),
    "counts": Part(None, "columns axes", _migrate_counts),
    "tuning": Part(Tuning, "encoder view"),
    "direction": Part(Direction, "centre"),
    "pooler": Part(Pooler, "centre scale weight bias normalised"),
    "novelty": Part(novelty.Novelty, "centre axes removed reference"),
    "text novelty": Part(novelty.TextNovelty, "sentence_mean layer_mean layer_scale novelty"),
    "latent model": Part(LatentModel, "posterior noise sharpness"),
    "blend": Part(Blend, "posterior noise gains"),
    "head model": Part(HeadModel, "posterior sharpness mean_field"),
    "trend": Part(trends.Trend, "slope nearness vote"),
    "affine": Part(trends.Affine, "weight bias"),
    "exact posterior": Part(exact.ExactPosterior, "processes likelihood"),
    "matheron posterior": Part(matheron.MatheronPosterior, "processes likelihood n_features"),
    "laplace posterior": Part(laplace.LaplacePosterior, "processes likelihood"),
    "gaussian": Part(Gaussian, "noise"),
    "inducing process": Part(
        InducingProcess, "prior basis.points basis.noise weights probe", _inducing_process
    ),
    "fourier process": Part(laplace.FourierProcess, "prior basis weights probe"),
    "fourier basis": Part(fourier.FourierBasis, "kernel origin frequencies amplitudes"),
    "dense frequencies": Part(spectrum.DenseFrequencies, "matrix"),
    "signed frequencies": Part(spectrum.SignedFrequencies, "parts lengths"),
    "weights": Part(Weights, "mean roots"),
    "prior": Part(Prior, "kernel mean width columns"),
    "prior mean": Part(PriorMean, "constant function scale output"),
    "kernel": Part(kernels.FourierKernel, "terms constant slopes"),
    "term": Part(kernels.Term, "variance factors"),
    "factor": Part(kernels.Factor, "profile columns lengthscale"),
    "rbf": Part(profiles.RBF, ""),
    "matern": Part(profiles.Matern, "nu"),
    "slice": Part(slice, "start stop", lambda start, stop: slice(start, stop)),
}
