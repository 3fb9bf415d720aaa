"""Posteriors from fitted models, against the models' own predictions."""

import pickle
from contextlib import nullcontext

import botorch.models as botorch
import gpytorch
import pytest
import torch
from botorch.models import transforms
from botorch.sampling import IIDNormalSampler
from gpytorch import kernels, likelihoods, means, variational
from gpytorch.distributions import MultitaskMultivariateNormal, MultivariateNormal
from torch.testing import assert_close

from activegp.samplers import ExactSampler, LaplaceSampler, MatheronSampler

pytestmark = pytest.mark.filterwarnings("ignore::botorch.exceptions.BotorchWarning")

X, X_NEW = (torch.rand(47, 2, generator=torch.Generator().manual_seed(0)).double() * 3 + 1).split(
    40
)
Y = torch.stack([X.sum(1).sin(), 50 + 20 * X[:, 0].cos()], dim=1)
TWO = torch.Size([2])
each_sampler = pytest.mark.parametrize("sampler", [ExactSampler(), MatheronSampler()])


@pytest.fixture(autouse=True)
def seeded_libraries():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def disturbed(model):
    """Move every parameter from its default, as fitting would."""
    for parameter in model.double().parameters():
        parameter.data += 0.3 * torch.rand_like(parameter)
    return model


class Exact(gpytorch.models.ExactGP):
    def __init__(self, y, likelihood, batch=(), kernel=None, network=None):
        super().__init__(X, y, likelihood)
        self.average = means.LinearMean(2, batch_shape=torch.Size(batch))
        base = kernels.MaternKernel(1.5, active_dims=[1], batch_shape=torch.Size(batch))
        self.kernel = kernel or kernels.ScaleKernel(base) + kernels.LinearKernel()
        self.network = network

    def forward(self, x):
        x = self.network(x) if self.network else x
        prior = MultivariateNormal(self.average(x), self.kernel(x))
        multitask = isinstance(self.likelihood, likelihoods.MultitaskGaussianLikelihood)
        return MultitaskMultivariateNormal.from_batch_mvn(prior) if multitask else prior


class Variational(gpytorch.models.ApproximateGP):
    def __init__(self, strategy, distribution, batch=()):
        batch = torch.Size(batch)
        strategy = strategy(self, X[:10].clone(), distribution(10, batch_shape=batch))
        if batch:
            strategy = variational.IndependentMultitaskVariationalStrategy(strategy, num_tasks=2)
        super().__init__(strategy)
        self.mean_module = means.ConstantMean(batch_shape=batch)
        self.covar_module = kernels.ScaleKernel(kernels.RBFKernel(), batch_shape=batch)

    def forward(self, x):
        return MultivariateNormal(self.mean_module(x), self.covar_module(x))


def dirichlet():
    labels = (Y[:, 0] > 0).long()
    likelihood = likelihoods.DirichletClassificationLikelihood(labels, dtype=torch.float64)
    return Exact(likelihood.transformed_targets, likelihood, TWO)


def fitted_variational(*parts):
    model = Variational(*parts).double()
    model(X)  # sets the variational distribution up
    return disturbed(model)


def check(posterior, expected, tolerance=1e-4):
    """Compare with a GPyTorch distribution at X_NEW."""
    multitask = isinstance(expected, MultitaskMultivariateNormal)
    tasks = [expected[:, task] for task in range(expected.num_tasks)] if multitask else [expected]
    mean = torch.cat([task.mean.reshape(-1, 7) for task in tasks]).T.detach()
    covariance = torch.cat([task.covariance_matrix.reshape(-1, 7, 7) for task in tasks]).detach()
    assert_close(posterior.mean(X_NEW), mean, atol=tolerance, rtol=tolerance)
    assert_close(posterior.covariance(X_NEW, X_NEW), covariance, atol=tolerance, rtol=tolerance)
    draws = pickle.loads(pickle.dumps(posterior)).sample(X_NEW, 8000, random_state=0)
    variance = posterior.marginals(X_NEW)[1]
    assert ((draws.mean(0) - mean) / variance.sqrt()).abs().max() < 0.05
    assert_close(draws.var(0), variance, atol=0, rtol=0.1)


@each_sampler
@pytest.mark.parametrize(
    "make",
    [
        lambda: Exact(Y[:, 0], likelihoods.GaussianLikelihood()),
        lambda: Exact(Y[:, 0], likelihoods.FixedNoiseGaussianLikelihood(X[:, 0], True)),
        lambda: Exact(Y.T, likelihoods.GaussianLikelihood(batch_shape=TWO), TWO),
        lambda: Exact(Y, likelihoods.MultitaskGaussianLikelihood(2), TWO),
        dirichlet,
    ],
    ids=["plain", "fixed noise", "batch", "multitask", "dirichlet"],
)
def test_an_exact_gpytorch_model(sampler, make):
    model = disturbed(make())
    posterior = sampler.from_model(model)
    assert model.training
    check(posterior, model.eval()(X_NEW))
    check(sampler.from_model(model), model(X_NEW))  # now with its caches filled


@each_sampler
@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize(
    "parts",
    [
        (variational.VariationalStrategy, variational.CholeskyVariationalDistribution),
        (variational.VariationalStrategy, variational.MeanFieldVariationalDistribution),
        (variational.VariationalStrategy, variational.DeltaVariationalDistribution),
        (variational.VariationalStrategy, variational.NaturalVariationalDistribution),
        (variational.UnwhitenedVariationalStrategy, variational.CholeskyVariationalDistribution),
    ],
    ids=lambda parts: "-".join(part.__name__ for part in parts),
)
def test_a_variational_gpytorch_model(sampler, parts, batch):
    model = Variational(*parts, batch).double()
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3)
    for _ in range(3):
        optimiser.zero_grad()
        latent = model(X[10:])
        (
            (latent.mean.reshape(30, -1) - Y[10:, :1]).square().sum() + latent.variance.sum()
        ).backward()
        optimiser.step()
    expected = model.eval()(X_NEW)
    check(sampler.from_model(model), expected)


def test_a_gpytorch_model_list():
    members = [disturbed(Exact(y, likelihoods.GaussianLikelihood())).eval() for y in Y.T]
    posterior = MatheronSampler().from_model(gpytorch.models.IndependentModelList(*members))
    assert_close(posterior.mean(X_NEW), torch.stack([model(X_NEW).mean for model in members], 1))


def test_a_gpytorch_classifier_keeps_its_probit_link():
    parts = variational.VariationalStrategy, variational.CholeskyVariationalDistribution
    model, likelihood = fitted_variational(*parts).eval(), likelihoods.BernoulliLikelihood()
    model.mean_module.constant = 1.5
    posterior = MatheronSampler().from_model(model, likelihood=likelihood)
    proba = posterior.likelihood.response(posterior.sample(X_NEW, 20_000, random_state=0))
    assert_close(proba.mean(0)[:, 0], likelihood(model(X_NEW)).probs, atol=0.01, rtol=0)


def test_a_float32_model_keeps_its_own_jitter_and_precision():
    parts = variational.VariationalStrategy, variational.CholeskyVariationalDistribution
    model = fitted_variational(*parts).float().eval()
    mean = MatheronSampler().from_model(model).mean(X_NEW.float())
    assert_close(mean[:, 0], model(X_NEW.float()).mean, atol=1e-4, rtol=0)


def chained():
    warp = transforms.Warp(d=2, indices=[0], bounds=torch.tensor([[0.0, 0], [1, 1]]).double())
    return transforms.ChainedInputTransform(log=transforms.input.Log10([0, 1]), warp=warp)


def variational_botorch(y):
    model = botorch.SingleTaskVariationalGP(
        X,
        y,
        num_outputs=y.shape[1],
        inducing_points=10,
        input_transform=transforms.Normalize(2),
        outcome_transform=transforms.Standardize(y.shape[1]),
    )
    model(X)
    return model


@each_sampler
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    "make",
    [
        lambda: botorch.SingleTaskGP(X, Y[:, 1:], input_transform=transforms.Normalize(2)),
        lambda: botorch.SingleTaskGP(X, Y, input_transform=transforms.input.InputStandardize(2)),
        lambda: botorch.SingleTaskGP(X, Y, X / 10, outcome_transform=None),
        lambda: botorch.SingleTaskGP(X, Y[:, :1], input_transform=chained()),
        lambda: botorch.MixedSingleTaskGP(X, Y[:, :1], cat_dims=[1]),
        lambda: botorch.ModelListGP(
            botorch.SingleTaskGP(X, Y[:, :1], input_transform=transforms.Normalize(2)),
            botorch.SingleTaskGP(X[:9], Y[:9, 1:]),
        ),
        lambda: variational_botorch(Y[:, 1:]),
        lambda: variational_botorch(Y),
    ],
    ids=["one", "two", "fixed", "warped", "mixed", "list", "variational", "variational two"],
)
def test_a_botorch_model_with_its_transforms(sampler, training, make):
    model = disturbed(make())
    categorical = isinstance(model, botorch.MixedSingleTaskGP) and sampler != ExactSampler()
    with pytest.raises(ValueError, match="CategoricalKernel") if categorical else nullcontext():
        posterior = sampler.from_model(model.train(training))
        assert model.training == training
        check(posterior, model.posterior(X_NEW).distribution, tolerance=1e-3)


@each_sampler
@pytest.mark.parametrize("batch_shape", [(), (3,)])
def test_a_gpytorch_fantasy_model_matches_its_own_predictions(sampler, batch_shape):
    model = disturbed(Exact(Y[:, 0], likelihoods.GaussianLikelihood())).eval()
    targets = model(X_NEW[:2]).rsample(torch.Size(batch_shape))
    fantasy_model = model.get_fantasy_model(X_NEW[:2], targets)
    check(sampler.from_model(fantasy_model), fantasy_model(X_NEW))


@pytest.mark.parametrize("output_count", [1, 2])
def test_a_botorch_model_conditioned_on_observations_matches_its_own_posterior(output_count):
    warp = transforms.Warp(2, [0, 1], bounds=torch.tensor([[1.0, 1.0], [4.0, 4.0]]).double())
    model = botorch.SingleTaskGP(X, Y[:, :output_count], input_transform=warp)
    fantasy_model = model.condition_on_observations(X_NEW[:2], model.posterior(X_NEW[:2]).mean + 1)
    expected = fantasy_model.posterior(X_NEW).distribution
    check(MatheronSampler().from_model(fantasy_model), expected, tolerance=1e-3)


def test_one_botorch_fantasy_is_accepted_and_a_batch_is_refused_by_name():
    model = botorch.SingleTaskGP(X, Y[:, :1], input_transform=transforms.Normalize(2))
    single, batch = (model.fantasize(X_NEW[:2], IIDNormalSampler(torch.Size([n]))) for n in (1, 3))
    check(MatheronSampler().from_model(single), single.posterior(X_NEW).distribution, 1e-3)
    with pytest.raises(
        ValueError, match=r"SingleTaskGP: the batch shape \(3,\) stands for several"
    ):
        MatheronSampler().from_model(batch)


def test_paths_are_differentiable_through_a_transform_and_outlive_the_model():
    model = botorch.SingleTaskGP(X, Y, input_transform=transforms.Normalize(2))
    paths = MatheronSampler().from_model(model).paths(2, random_state=0)
    before = paths(X_NEW)
    disturbed(model).input_transform(X * 9)  # learns other bounds
    assert torch.equal(pickle.loads(pickle.dumps(paths))(X_NEW), before)
    assert torch.autograd.gradcheck(paths, X_NEW.clone().requires_grad_())


def test_the_laplace_sampler_takes_exact_models_only():
    model = botorch.SingleTaskGP(X, Y[:, :1])
    mean = LaplaceSampler().from_model(model).mean(X_NEW)
    assert_close(mean, model.posterior(X_NEW).mean, atol=0.02, rtol=0)
    with pytest.raises(ValueError, match="variational model"):
        LaplaceSampler().from_model(variational_botorch(Y))


def sparse_exact():
    likelihood = likelihoods.GaussianLikelihood()
    kernel = kernels.InducingPointKernel(kernels.RBFKernel(), X[:5].clone(), likelihood)
    return Exact(Y[:, 0], likelihood, kernel=kernel)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: botorch.SingleTaskGP(X, X, outcome_transform=transforms.Log()), "Log"),
        (
            lambda: botorch.SingleTaskGP(
                X, X[:, :1], input_transform=transforms.input.InputPerturbation(X[:3])
            ),
            "InputPerturbation",
        ),
        (lambda: botorch.SingleTaskGP(X.expand(3, -1, -1), X[:, :1].expand(3, -1, -1)), "batch"),
        (lambda: botorch.MultiTaskGP(X.round(), Y[:, :1], task_feature=1), "MultiTaskGP"),
        (lambda: botorch.KroneckerMultiTaskGP(X, Y), "KroneckerMultiTaskGP"),
        (
            lambda: Exact(Y[:, 0], likelihoods.GaussianLikelihood(), network=torch.nn.Linear(2, 2)),
            r"forward does more.*network \(Linear\)",
        ),
        (lambda: Exact(Y, likelihoods.MultitaskGaussianLikelihood(2, rank=1), TWO), "Multitask"),
        (lambda: Exact(Y[:, 0], likelihoods.GaussianLikelihood(), TWO), "batch of kernels"),
        (sparse_exact, "InducingPointKernel"),
        (
            lambda: Variational(
                variational.CiqVariationalStrategy, variational.NaturalVariationalDistribution
            ),
            "CiqVariationalStrategy",
        ),
        (
            lambda: Variational(
                variational.VariationalStrategy, variational.CholeskyVariationalDistribution
            ),
            "has not been fitted",
        ),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(make, name):
    with pytest.raises(ValueError, match=f"cannot take.*{name}"):
        ExactSampler().from_model(make())


def test_something_else_than_a_gp_is_named():
    with pytest.raises(TypeError, match="not Linear"):
        MatheronSampler().from_model(torch.nn.Linear(2, 1))
