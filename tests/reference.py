"""Discriminant analysis in slow textbook NumPy: the oracle for tests and benchmarks.

It shares no code with the package, and forms every matrix and its inverse in full, so that each
line can be checked against the definitions by eye. The classes mirror the package's names::

    reference.LDA(shrinkage=0.1).fit(X, y).predict_proba(X)
    reference.QDA().fit_scatter(reference.Moments(X, y, weights, decay)).predict(X)
"""

from itertools import combinations

import numpy as np
from textbook.covariance import NO_VARIANCE, ROUNDING, SMALL_VARIANCE, Features
from textbook.moments import Moments, between_scatter, weighted_mean
from textbook.shrinkage import needs_shrinkage
from textbook.temperature import squared_distances, temperature_of


def log_softmax(scores):
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


class Model:
    """What all the models share."""

    def __init__(self, priors, costs, shrinkage, shrink_to, covariance, temperature):
        self.priors, self.costs, self.temperature = priors, costs, temperature
        self.shrinkage, self.shrink_to, self.covariance = shrinkage, shrink_to, covariance

    def fit(self, X, y, sample_weight=None):
        return self.fit_scatter(Moments(X, y, sample_weight))

    def fit_scatter(self, moments):
        n_classes = len(moments.classes)
        self.classes_, self.means_ = moments.classes, moments.means
        if self.priors is None:
            priors = moments.counts
        elif isinstance(self.priors, str):
            priors = np.ones(n_classes)
        else:
            priors = np.asarray(self.priors, dtype=float)
        self.priors_ = priors / priors.sum()
        with np.errstate(divide="ignore"):
            self._log_priors = np.log(self.priors_)
        self._costs = np.broadcast_to(1.0 if self.costs is None else self.costs, (n_classes,) * 2)
        self.xbar_ = weighted_mean(self.priors_, self.means_)
        self._shares = moments.counts / moments.counts.sum()
        self._solve(moments, Features(moments, self.shrink_to, bool(self.shrinkage)))
        return self

    def _temper(self, moments, features, amount, distances, shares):
        kind = "total" if self.covariance == "total" else "pooled"
        is_estimated = isinstance(self.shrinkage, str) and np.any(amount) and kind != "total"
        counts = features.effective_rows(moments.group(), kind)
        self.temperature_ = temperature_of(
            self.temperature,
            is_estimated,
            distances,
            shares,
            *counts,
            features.ordinary.sum(),
            isinstance(self, BayesModel),
        )

    def _log_odds(self, first, second):
        return (
            self._log_priors[first]
            - self._log_priors[second]
            + np.log(self._costs[first, second] / self._costs[second, first])
        )

    def _index(self, label):
        return list(self.classes_).index(label)

    def predict_proba(self, X):
        return np.exp(self.predict_log_proba(X))

    def score(self, X, y):
        return np.mean(self.predict(X) == np.asarray(y))


class BayesModel(Model):
    """A model whose ``scores`` are the log posteriors, but for a term that all classes share."""

    def _temper(self, moments, features, amount, distances):
        super()._temper(moments, features, amount, distances, self._shares)
        group, total = moments.group(), moments.counts.sum()
        least = group.effective_rows()[0] * min(group.typical_weight, 1) / 2 / total
        shares = np.maximum(self._shares, np.minimum(self.priors_, least))
        lacking = np.round(self.priors_ * (total + 1) - moments.counts, 9)
        if np.isin(lacking, [0, 1]).all():
            shares = np.where(self.priors_ > 0, self.priors_, 1)
        self._log_priors = self._log_priors + np.log(shares) * (1 / self.temperature_ - 1)

    def decision_function(self, X):
        scores = self.scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_log_proba(self, X):
        return log_softmax(self.scores(X))

    def expected_costs(self, X):
        """Return the (n, k) expected cost of each answer; infinite for a class with prior 0."""
        return np.where(self.priors_ > 0, self.predict_proba(X) @ self._costs, np.inf)

    def predict(self, X):
        if self.costs is None:
            return self.classes_[self.scores(X).argmax(axis=1)]
        return self.classes_[self.expected_costs(X).argmin(axis=1)]


class LDA(BayesModel):
    """One covariance for all classes."""

    def __init__(
        self,
        n_components=None,
        *,
        rank=None,
        priors=None,
        costs=None,
        shrinkage="if_needed",
        shrink_to="diagonal",
        covariance="pooled",
        temperature="if_needed",
    ):
        super().__init__(priors, costs, shrinkage, shrink_to, covariance, temperature)
        self.n_components, self.rank = n_components, rank

    def _solve(self, moments, features):
        group = moments.group()
        inverse = features.invert(group, self.covariance, self.shrinkage)
        self.whitener, self.shrinkage_ = inverse.whitener, inverse.amount
        self.covariance_ = inverse.shrunk
        axes, variances = self._axes(self.whitener)
        # Each axis has variance 1 under S, so its scatter is what S was divided by.
        scatter_within, scalings = np.full(len(variances), group.divisor(self.covariance)), axes
        if not features.has_spread:
            scatter_within[:] = group.counts.sum()
        elif self.covariance == "total":  # Then some lies between classes.
            projected = (self.means_ - self.xbar_)[:, features.ordinary] @ axes[features.ordinary]
            between = np.diag(between_scatter(group.counts, projected))
            scatter_within -= (1 - self.shrinkage_) * between
            scatter_within = np.maximum(scatter_within, SMALL_VARIANCE * group.divisor())
            scalings = axes / np.sqrt(scatter_within / group.divisor())
        self.scalings_ = scalings[:, : self.n_components]
        self.centers_ = self.transform(self.means_)
        eigenvalues = group.counts.sum() * variances / scatter_within
        self.eigenvalues_ = eigenvalues[: self.n_components]
        self.explained_variance_ratio_ = self.eigenvalues_ / (eigenvalues.sum() or 1)

        self._basis = self.whitener if self.rank is None else axes[:, : self.rank]
        centres = (self.means_ - self.xbar_) @ self._basis
        self._temper(moments, features, inverse.amount, squared_distances(centres))
        self._weights = centres @ self._basis.T / self.temperature_
        self._constants = self._log_priors - np.sum(centres**2, axis=1) / 2 / self.temperature_
        self.coef_, self.intercept_ = self._weights, self._constants - self._weights @ self.xbar_
        if len(self.classes_) == 2:
            self.coef_, self.intercept_ = np.diff(self.coef_, axis=0), np.diff(self.intercept_)

    def _axes(self, whitener):
        """Return all min(k - 1, d) discriminant axes, and the between-class variance on each."""
        n_classes, n_features = self.means_.shape
        n_axes = min(n_classes - 1, n_features)
        axes, variances = np.zeros((n_features, n_axes)), np.zeros(n_axes)
        centres = (self.means_ - self.xbar_) @ whitener
        _, spreads, directions = np.linalg.svd(
            centres * np.sqrt(self.priors_)[:, None], full_matrices=False
        )
        for index, (spread, direction) in enumerate(
            zip(spreads[:n_axes], directions, strict=False)
        ):
            if spread <= 1e-9 * max(spreads[0], 1):
                break
            gaps = (centres - centres[0]) @ direction
            last_that_differs = gaps[np.abs(gaps) > 1e-8 * np.abs(gaps).max()][-1]
            axes[:, index] = whitener @ direction * np.sign(last_that_differs)
            variances[index] = spread**2
        return axes, variances

    def scores(self, X):
        """Return the (n, k) discriminants, centred on ``xbar_``."""
        return (np.asarray(X, dtype=np.float64) - self.xbar_) @ self._weights.T + self._constants

    def discriminants(self):
        centres = self.means_ @ self._basis
        constants = self._log_priors - np.sum(centres**2, axis=1) / 2 / self.temperature_
        return np.column_stack([constants, centres @ self._basis.T / self.temperature_])

    def boundary(self, a, b):
        first, second = self._index(a), self._index(b)
        normal = self._weights[first] - self._weights[second]
        midpoint = (self.means_[first] + self.means_[second]) / 2
        return normal, self._log_odds(first, second) - normal @ midpoint

    def transform(self, X):
        return (np.asarray(X, dtype=np.float64) - self.xbar_) @ self.scalings_

    def reconstruct(self, Z):
        return self.xbar_ + np.asarray(Z, dtype=np.float64) @ np.linalg.pinv(self.scalings_)

    def mahalanobis(self, X):
        X = np.asarray(X, dtype=np.float64)
        return np.column_stack(
            [np.sum(((X - mean) @ self.whitener) ** 2, axis=1) for mean in self.means_]
        )


class QDA(BayesModel):
    """A covariance for each class, drawn toward the one that ``LDA`` would use."""

    def __init__(
        self,
        *,
        priors=None,
        costs=None,
        pooling="auto",
        shrinkage="if_needed",
        shrink_to="diagonal",
        covariance="unbiased",
        temperature="if_needed",
    ):
        super().__init__(priors, costs, shrinkage, shrink_to, covariance, temperature)
        self.pooling = pooling

    def _solve(self, moments, features):
        group, kind = moments.group(), {"unbiased": "pooled", "mle": "mle"}[self.covariance]
        divisors, size = group.class_divisors(kind), features.ordinary.sum()
        rows, freedom = features.effective_rows(group, kind)
        pooling, shrinkage, is_automatic = self.pooling, self.shrinkage, self.pooling == "auto"
        if is_automatic:
            pooling = size / (np.maximum(rows, 1) - 1 + size) if size else 0.0
            if shrinkage == "if_needed" and needs_shrinkage(freedom / len(rows), size):
                shrinkage = "auto"
        pooled = features.invert(group, kind, shrinkage)
        amount, self.pooling_ = pooled.amount, np.where(divisors > 0, pooling, 1.0)
        if is_automatic and isinstance(shrinkage, str) and size:
            amount *= np.sqrt(size / (freedom / len(rows) + size))
        self.shrinkage_ = amount

        def standardised(covariance):
            return features.standardised(covariance, features.unit)

        shared, block = standardised(group.covariance(kind)), np.ix_(*[features.ordinary] * 2)
        has_spread = group.divisor() > 0 and features.has_spread and size
        target = np.eye(size) * (np.trace(shared) / size if has_spread else 1)
        self.covariances_ = np.array([pooled.shrunk] * len(rows))
        for code, scatter in enumerate(moments.class_scatter):
            own, share, scale = (
                standardised(scatter) / (divisors[code] or 1),
                self.pooling_[code],
                1,
            )
            rounding = (
                ROUNDING * np.abs(self.means_).max(axis=0)[features.ordinary] / features.unit
            ) ** 2
            if is_automatic and has_spread and divisors[code] > 0 and any(np.diag(own) > rounding):
                ratio = max(np.trace(own) / np.trace(shared), SMALL_VARIANCE)
                ratio, leeway = ratio ** (1 - 1 / max(rows[code], 1)), 3 ** (1 - pooled.amount)
                scale = min(max(1, ratio / leeway), ratio * leeway)
            mixed = (1 - amount) * (
                (1 - share) * own + share * scale * shared
            ) + amount * scale * target
            self.covariances_[code][block] = mixed * np.outer(features.unit, features.unit)

        # Where no class has variance, none departs: each takes what the pooled model made up.
        self._whitener = pooled.whitener
        self._whitened = self._whitener.T @ (self.covariances_ - pooled.shrunk) @ self._whitener
        self._whitened += np.eye(self._whitener.shape[1])
        variances = np.linalg.eigvalsh(self._whitened)
        if np.any(variances <= NO_VARIANCE):
            raise ValueError("the covariance of a class is singular")
        self._log_determinants = pooled.log_determinant + np.log(variances).sum(axis=1)
        of_mean = np.linalg.slogdet(self._whitened.mean(axis=0))[1]
        distances = squared_distances((self.means_ - self.xbar_) @ self._whitener)
        distances += 4 * (of_mean - np.log(variances).sum(axis=1).mean())
        self._temper(moments, features, pooled.amount, distances)

    def mahalanobis(self, X):
        distances = []
        for mean, covariance in zip(self.means_, self._whitened, strict=True):
            gaps = (np.asarray(X, dtype=np.float64) - mean) @ self._whitener
            distances.append(np.sum(gaps @ np.linalg.inv(covariance) * gaps, axis=1))
        return np.column_stack(distances)

    def scores(self, X):
        return (
            self._log_priors
            - (self.mahalanobis(X) + self._log_determinants) / 2 / self.temperature_
        )


class PairwiseLDA(Model):
    """A two-class model for each pair of classes, and a vote."""

    def __init__(
        self,
        *,
        priors="uniform",
        costs=None,
        shrinkage="auto",
        shrink_to="diagonal",
        covariance="pooled",
        temperature="if_needed",
    ):
        super().__init__(priors, costs, shrinkage, shrink_to, covariance, temperature)

    def _solve(self, moments, features):
        self.pairs_ = np.array(list(combinations(range(len(self.classes_)), 2)))
        class_scatter, normals, amounts = moments.class_scatter, [], []
        for pair in self.pairs_:
            group = moments.group(pair, class_scatter[pair].sum(axis=0))
            inverse = features.invert(group, self.covariance, self.shrinkage)
            gap = group.means[0] - group.means[1]
            normals.append(inverse.whitener @ (gap @ inverse.whitener))
            amounts.append(inverse.amount)
        self._normals, self.shrinkage_ = np.array(normals), np.array(amounts)
        self.centers_ = np.einsum("pd,pcd->pc", self._normals, self.means_[self.pairs_])

        distances, played = np.full((len(self.classes_),) * 2, np.inf), []
        for index, first, second in self._duels():
            gap = self.means_[first] - self.means_[second]
            distances[first, second] = distances[second, first] = gap @ normals[index]
            played.append(amounts[index])
        self._temper(moments, features, played, distances, self.priors_)

        first, second = self.pairs_.T
        midpoints = (self.means_ - self.xbar_)[self.pairs_].mean(axis=1)
        self._cost_odds = np.log(self._costs[first, second] / self._costs[second, first])
        with np.errstate(invalid="ignore"):  # Two classes with prior 0 have no odds.
            odds = self._log_odds(first, second)
        self._constants = odds - np.sum(self._normals * midpoints, axis=1)
        self._intercepts = self._constants - self._normals @ self.xbar_
        sign = -1 if len(self.classes_) == 2 else 1  # That of `decision_function`.
        self.coef_, self.intercept_ = sign * self._normals, sign * self._intercepts

    def _duels(self):
        """Yield (pair index, first class, second class) for the classes that take part."""
        for index, (first, second) in enumerate(self.pairs_):
            if self.priors_[first] > 0 and self.priors_[second] > 0:
                yield index, first, second

    def margins(self, X):
        return (np.asarray(X, dtype=np.float64) - self.xbar_) @ self._normals.T + self._constants

    def votes(self, X):
        margins = self.margins(X)
        votes = np.zeros((len(margins), len(self.classes_)), dtype=np.int64)
        for index, first, second in self._duels():
            votes[:, first] += margins[:, index] > 0
            votes[:, second] += margins[:, index] <= 0
        return votes

    def leaders(self, X):
        """Return the log probability of the classes with the most votes; -inf for the others."""
        votes = np.where(self.priors_ > 0, self.votes(X), -1)
        is_leader = votes == votes.max(axis=1, keepdims=True)
        return np.where(is_leader, self.predict_log_proba(X), -np.inf)

    def predict(self, X):
        return self.classes_[self.leaders(X).argmax(axis=1)]

    def decision_function(self, X):
        if len(self.classes_) == 2:
            return -self.margins(X)[:, 0] / self.temperature_
        return self.votes(X) + self.predict_proba(X) / 2

    def predict_log_proba(self, X):
        margins = self.margins(X) - self._cost_odds
        log_denominators = np.zeros((len(margins), len(self.classes_)))
        for index, first, second in self._duels():
            log_denominators[:, first] = np.logaddexp(
                log_denominators[:, first], -margins[:, index]
            )
            log_denominators[:, second] = np.logaddexp(
                log_denominators[:, second], margins[:, index]
            )
        return log_softmax(
            np.where(self.priors_ > 0, -log_denominators / self.temperature_, -np.inf)
        )

    def boundary(self, a, b):
        first, second = self._index(a), self._index(b)
        index = self.pairs_.tolist().index(sorted([first, second]))
        sign = 1 if first < second else -1
        return sign * self._normals[index], sign * self._intercepts[index]
