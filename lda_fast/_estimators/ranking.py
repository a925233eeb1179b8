"""`predict_top`, for the models that give each class a score of its own."""

from functools import partial
from typing import Any

from lda_fast._common import Array
from lda_fast._estimators.model import Fitted, Model
from lda_fast._estimators.protocol import refuse_overridden
from lda_fast._input import as_table, is_dask
from lda_fast._predictors.top import check_top, quick_top, top, top_part
from lda_fast._runtime.progress import progress


class RankingModel(Model[Fitted]):
    def predict_top(self, X: Any, n: int) -> tuple[Array, Array]:
        """Return each row's ``n`` best labels and their scores, best first.

        It never holds a score for every row and class, so it suits models with very many classes.
        Costs are ignored. Of classes with equal scores, the earlier in ``classes_`` comes first.

        Parameters
        ----------
        X : array-like of shape (rows, d)
        n : int
            From 1 to the number of classes.

        Returns
        -------
        labels : ndarray of shape (rows, n)
        scores : ndarray of shape (rows, n)
            Those of ``decision_function``, and minus infinity for a class with prior 0. With two
            classes, each has a score, and ``decision_function`` is their difference.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from lda_fast import LDA
        >>> X, y = load_iris(return_X_y=True)
        >>> labels, scores = LDA().fit(X, y).predict_top(X[[0, 70]], 2)
        >>> labels
        array([[0, 1],
               [2, 1]])
        """
        refuse_overridden(self, "predict_top", "Sort its scores", "decision_function")
        classifier = self._predictor()
        n = check_top(n, len(classifier.classes))
        if not self.verbose and (result := quick_top(classifier, n, X, self.n_threads)):
            return result
        if is_dask(X):
            from lda_fast._dask.tasks import map_lazily

            labels, scores = (map_lazily(partial(top_part, classifier, n, at), X) for at in (0, 1))
            return labels, scores
        table = as_table(X, classifier.columns.names)
        with progress(table.n_rows, self.verbose) as advance:
            return top(classifier, n, table, self._threads(), advance)
