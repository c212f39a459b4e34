import numpy as np
import pytest
from scipy import special, stats

from cuesearch_modeling.groups.comparison import GroupParameter, even_quantiles, parameter_difference
from cuesearch_modeling.groups.fit import marginal_density
from cuesearch_modeling.groups.model.members import GroupMember
from cuesearch_modeling.groups.model.probit import value_at_probit
from cuesearch_modeling.groups.quadrature import posterior
from cuesearch_modeling.groups.quadrature.grid_fit import fit_by_quadrature
from cuesearch_modeling.groups.quadrature.probit_grid import ProbitGrid
from cuesearch_modeling.groups.shares import people_shares
from cuesearch_modeling.groups.timeouts import BoundedDraws
from cuesearch_modeling.inference.posterior import Marginal, Parameter
from cuesearch_modeling.models.toolbox import ToolMixture

PATTERNS = [(1.0, 1.0), (1.0, 0.0), (0.0, 1.0), (0.0, 0.0)]


def group_of(tools, people):
    """Each person's counts of choices that match (both tools, A only, B only, neither)."""
    members = []
    for counts in people:
        trials = [(PATTERNS[kind][: len(tools)],) for kind in np.repeat(range(4), counts)]
        members.append(GroupMember("", ToolMixture(tools), dict(enumerate(trials))))
    return members


def likelihood(counts, beta, epsilon):
    """In the paper's own terms."""
    agrees = [1, beta, 1 - beta, 0]
    return np.prod(
        [((1 - epsilon) * a + epsilon / 2) ** n for a, n in zip(agrees, counts, strict=True)], axis=0
    )


@pytest.mark.parametrize("sigma", [0.001, 0.03, 0.08, 0.2, 1, 4])
def test_the_weights_integrate_a_closed_form(sigma):
    grid, mu = ProbitGrid(Parameter("r"), 0.1), np.linspace(-6.5, 6.5, 101)
    means = grid.weights(mu, np.full(101, sigma)) @ grid.values
    assert means == pytest.approx(stats.norm.cdf(mu / np.hypot(1, sigma)), abs=2e-6)


@pytest.mark.parametrize("prior", [(1, 1), (1, 3), (2, 1)])
def test_a_parameter_is_a_quantile_of_its_prior(prior):
    quantiles = np.linspace(0.01, 0.99, 9)
    expected = stats.beta(*prior, loc=0.5, scale=0.5).ppf(quantiles)
    assert value_at_probit(Parameter("r", 0.5, 1, prior), special.ndtri(quantiles)) == pytest.approx(
        expected, abs=1e-7
    )


def test_one_parameter_equals_brute_force():
    people = [(10, 8, 2, 1), (10, 10, 0, 0), (6, 7, 4, 4), (9, 9, 1, 2)]
    mu, sigma = np.linspace(-6, 6, 241), 0.001 + 3.999 * (np.arange(80) + 0.5) / 80
    offsets = np.linspace(-7, 7, 281)
    epsilon = special.ndtr(mu[:, None, None] + sigma[:, None] * offsets)
    by_person = [likelihood(counts, 1, epsilon) @ stats.norm.pdf(offsets) * 0.05 for counts in people]
    mass = np.prod(by_person, axis=0) * stats.norm.pdf(mu)[:, None] * 0.05 / 80
    fit = fit_by_quadrature(group_of("a", people))
    assert fit.log_evidence == pytest.approx(np.log(mass.sum()), abs=0.001)
    mass /= mass.sum()
    gamma, of_mu = fit.centres["gamma"].estimate(), mass.sum(axis=1)
    assert gamma.mean == pytest.approx(of_mu @ (1 - special.ndtr(mu) / 2), abs=2e-4)
    ends = np.interp([0.975, 0.025], np.cumsum(of_mu), mu + 0.025)
    assert [gamma.low, gamma.high] == pytest.approx(1 - special.ndtr(ends) / 2, abs=0.001)
    assert fit.spreads["gamma"].mean == pytest.approx(mass.sum(axis=0) @ sigma, abs=0.002)


def test_two_parameters_equal_draws_from_the_prior():
    people, rng, draws = [(3, 2, 1, 0), (2, 0, 3, 1), (3, 3, 0, 0)], np.random.default_rng(0), 1_000_000
    mu, sigma = rng.normal(size=(2, draws)), rng.uniform(0.001, 4, (2, draws))
    weights = np.prod([likelihood(counts, *special.ndtr(rng.normal(mu, sigma))) for counts in people], axis=0)
    fit = fit_by_quadrature(group_of("ab", people))
    assert fit.log_evidence == pytest.approx(np.log(weights.mean()), abs=0.02)
    assert fit.centres["beta"].mean == pytest.approx(
        np.average(special.ndtr(mu[0]), weights=weights), abs=0.005
    )


@pytest.mark.parametrize(
    ("tools", "people"),
    [
        ("ab", [(1, 1, 0, 0)]),
        ("ab", [(400, 250, 250, 100)] * 2),  # a sharp peak in mu, on long tails
        ("ab", [(40, 40, 0, 0)] * 20),
        ("ab", [(500, 500, 0, 0), (500, 0, 500, 0), (250, 250, 250, 250)]),
        ("a", [(400, 350, 150, 100)] * 400),  # sigma far below the grid's step
        ("a", [(2500, 2500, 0, 0)] * 30 + [(0, 0, 2500, 2500)]),
    ],
)
def test_hard_groups_do_not_move_on_a_much_finer_grid(tools, people, monkeypatch):
    members = group_of(tools, people)
    fit = fit_by_quadrature(members)
    monkeypatch.setattr(posterior, "_REFINEMENTS", (2.5 if tools == "ab" else 5,))
    finer = fit_by_quadrature(members)
    assert fit.log_evidence == pytest.approx(finer.log_evidence, abs=0.005)
    for name, centre in fit.centres.items():
        ours, theirs = centre.estimate(), finer.centres[name].estimate()
        assert (ours.mean, ours.low, ours.high) == pytest.approx(
            (theirs.mean, theirs.low, theirs.high), abs=0.002
        )


def test_a_grid_that_does_not_settle_gives_no_result(monkeypatch):
    monkeypatch.setattr(posterior, "_MU_NODES", 3)
    monkeypatch.setattr(posterior, "_SIGMA_NODES", 2)
    monkeypatch.setattr(posterior, "_MAX_NODE_MOVES", 1)
    fit = fit_by_quadrature(group_of("a", [(400, 350, 150, 100)] * 20))
    assert "refining" in fit.problem
    assert (fit.log_evidence, fit.centres) == (None, {})


def test_leaving_a_trial_out_equals_refitting_without_it():
    people = [(20, 15, 4, 1), (10, 2, 9, 0)]
    whole = fit_by_quadrature(group_of("ab", people))
    for person, counts in enumerate(people):
        total = 0
        for kind in np.flatnonzero(counts):
            fewer = np.array(people)
            fewer[person, kind] -= 1
            total += counts[kind] * (
                whole.log_evidence - fit_by_quadrature(group_of("ab", fewer)).log_evidence
            )
        assert whole.leave_one_out().by_person[person] == pytest.approx(total, abs=0.02)


def marginal_of(distribution):
    points = np.linspace(0, 1, 2001)
    return Marginal(distribution.mean(), points, distribution.cdf(points))


def test_a_difference_of_normals_is_normal():
    gap = stats.norm(0.1, np.hypot(0.03, 0.04))
    marginals = marginal_of(stats.norm(0.5, 0.03)), marginal_of(stats.norm(0.4, 0.04))
    difference, above_0 = parameter_difference(
        *(GroupParameter(each.mean, BoundedDraws(*[even_quantiles(each)] * 2)) for each in marginals)
    )
    found = difference.mean, difference.low, difference.high, above_0
    assert found == pytest.approx((0.1, *gap.interval(0.95), gap.sf(0)), abs=0.001)


def test_the_density_is_the_slope_of_the_distribution_function():
    points = np.linspace(0, 1, 201)
    assert marginal_density(marginal_of(stats.beta(1, 3)), points) == pytest.approx(
        stats.beta.pdf(points, 1, 3), abs=0.01
    )


@pytest.mark.parametrize("counts", [(7, 2), (5, 0, 3), (6, 2, 0, 1), (9, 4, 0, 2, 1, 0)])
def test_people_who_are_clear_cases_give_a_dirichlet(counts):
    names = [f"strategy {index}" for index in range(len(counts))]
    evidence = np.where(np.eye(len(counts)).repeat(counts, axis=0), -1000.0, -np.inf)
    for share, count in zip(people_shares(names, evidence).values(), counts, strict=True):
        exact = stats.beta(1 + count, len(counts) - 1 + sum(counts) - count)
        tolerance = 0.001 if len(counts) <= 4 else 0.008
        assert (share.mean, share.low, share.high) == pytest.approx(
            (exact.mean(), *exact.interval(0.95)), abs=tolerance
        )


def test_unclear_people_count_by_their_evidence():
    rng = np.random.default_rng(0)
    evidence, shares = rng.normal(0, 2, (8, 3)), rng.dirichlet(np.ones(3), 400_000)
    expected = np.average(shares, axis=0, weights=(shares @ np.exp(evidence).T).prod(axis=1))
    assert [share.mean for share in people_shares("xyz", evidence).values()] == pytest.approx(
        expected, abs=0.003
    )
