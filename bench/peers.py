"""The other libraries as contenders, in every setting that could be their fastest.

A fitting contender predicts one row, since libraries defer different parts of a fit, and returns
its prediction function. Each converts its input inside the timed call, if it has to.
"""

import importlib
import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import methodcaller
from timeit import Timer
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .hand import margin_weights, written_by_hand
from .timing import CORES, Contender, fit_and_predict
from .work import Array, scoring_type

SKLEARN, SCALIB, ONNX, NUMPY = "scikit-learn", "SCALib", "ONNX Runtime", "hand NumPy"
# Asked for labels, the usual export still computes probabilities; this one does not.
ONNX_RAW = "ONNX Runtime, raw scores"

SOLVERS = ("lsqr", "eigen", "svd")
THREAD_COUNTS = sorted({CORES, max(1, CORES // 2), 1}, reverse=True)
VERSIONS = [f"NumPy {np.__version__}"]
MISSING: dict[str, str] = {}

# The export makes a subgraph for each pair, so with more than this it takes many seconds.
MOST_EXPORTED_PAIRS = 500


def _load(peer: str, *modules: str) -> Any:
    """Import a peer's modules and return the first, or record why that is impossible."""
    try:
        loaded = [importlib.import_module(module) for module in modules]
    except Exception as error:
        MISSING[peer] = f"it will not import ({error})"
        return None
    VERSIONS.append(f"{peer} {loaded[0].__version__}")
    return loaded[0]


sklearn = _load(
    SKLEARN,
    "sklearn",
    "sklearn.discriminant_analysis",
    "sklearn.model_selection",
    "sklearn.multiclass",
)
scalib = _load(SCALIB, "scalib", "scalib.config", "scalib.modeling")
# Unless told this before it is imported, ONNX Runtime starts a thread that uploads usage data.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
onnxruntime = _load(ONNX, "onnxruntime", "skl2onnx")


def _threads(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def on_blas(
    name: str, build: Callable[[], Any], arguments: tuple[Any, ...], prefix: str = ""
) -> list[Contender]:
    build = cache(build)
    return [Contender(name, build, arguments, prefix + _threads(n), n) for n in THREAD_COUNTS]


def as_array(values: Any) -> Array:
    return values if isinstance(values, np.ndarray) else values.to_numpy()


def quickest_export(X: Any) -> Callable[[Any], Array]:
    """Polars copies a small frame sooner by row, and a large one by column."""
    if not type(X).__module__.startswith("polars"):
        return as_array
    ways = [methodcaller("to_numpy", order=order) for order in ("c", "fortran")]
    return min(ways, key=lambda way: min(Timer(partial(way, X)).repeat(5, 1)))


# Fitting


def sklearn_model(pairwise: bool, solver: str = "lsqr", **settings: Any) -> Any:
    model = sklearn.discriminant_analysis.LinearDiscriminantAnalysis(solver, **settings)
    return sklearn.multiclass.OneVsOneClassifier(model) if pairwise else model


def sklearn_fits(
    pairwise: bool,
    X: Any,
    y: Any,
    solvers: Sequence[str] = SOLVERS,
    transform: bool = False,
    **options: Any,
) -> list[Contender]:
    def build(solver: str) -> Callable[..., Any]:
        make = partial(sklearn_model, pairwise, solver, **options)
        if transform:
            return lambda X, y, _: make().fit_transform(X, y)
        return partial(fit_and_predict, make)

    contenders = []
    for solver in solvers if sklearn else []:
        settings = on_blas(SKLEARN, partial(build, solver), (X, y, X[:1]), f"{solver}, ")
        # The likeliest goes first, and many small fits are quickest on one thread.
        contenders += reversed(settings) if pairwise else settings
    return contenders


def sklearn_quadratic(solver: str) -> Any:
    """Regularised, since its default refuses any class that is singular."""
    options = {"reg_param": 0.1} if solver == "svd" else {"shrinkage": 0.1}
    return sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis(solver=solver, **options)


def sklearn_quadratic_fits(X: Any, y: Any) -> list[Contender]:
    def build(solver: str) -> Callable[..., Any]:
        return partial(fit_and_predict, partial(sklearn_quadratic, solver))

    return [
        contender
        for solver in (["eigen", "svd"] if sklearn else [])
        for contender in on_blas(SKLEARN, partial(build, solver), (X, y, X[:1]), f"{solver}, ")
    ]


def scalib_fits(batches: Sequence[tuple[Any, Any]], classes: Array) -> list[Contender]:
    """SCALib on (X, y) batches of integers that int16 holds. It has no priors."""
    row = batches[0][0][:1]
    features = row.shape[1]
    numbered = np.array_equal(classes, np.arange(len(classes)))

    export = cache(partial(quickest_export, batches[0][0]))

    def traces(X: Any) -> Array:
        return np.ascontiguousarray(export()(X), np.int16)

    def codes(y: Any) -> Array:
        indices = as_array(y) if numbered else classes.searchsorted(as_array(y))
        return indices.astype(np.uint16, copy=False)[:, None]

    def fit(configuration: Any) -> Callable[[Any], Array]:
        def predict(X: Any) -> Array:
            return classes[model.predict_proba(traces(X))[0].argmax(1)]

        with configuration.activate():
            accumulator = scalib.modeling.LdaAcc(len(classes), [list(range(features))])
            for X, y in batches:
                accumulator.fit_u(traces(X), codes(y))
            model = scalib.modeling.Lda(accumulator, min(len(classes) - 1, features))
            predict(row)
        return predict

    def build(threads: int) -> Callable[[], Any]:
        export()
        return partial(fit, scalib.config.Config(n_threads=threads, show_progress=False))

    counts = THREAD_COUNTS if scalib else []
    return [Contender(SCALIB, partial(build, n), setting=_threads(n)) for n in counts]


def sklearn_searches(X: Array, y: Array, shrinkages: list[float], folds: int) -> list[Contender]:
    """Grid searches that return their best mean accuracy."""

    def search(workers: int, X: Array, y: Array) -> float:
        grid = sklearn.model_selection.GridSearchCV(
            sklearn_model(False), {"shrinkage": shrinkages}, cv=folds, refit=False, n_jobs=workers
        )
        return float(grid.fit(X, y).best_score_)

    if not sklearn:
        return []
    serial = on_blas(SKLEARN, lambda: partial(search, 1), (X, y), "lsqr, ")
    return [*serial, in_processes(partial(search, CORES), X, y)]


def sklearn_permutation_tests(
    X: Array, y: Array, shrinkage: float, folds: int, count: int
) -> list[Contender]:
    """Tests that return each permutation's mean AUC."""

    def test(workers: int, X: Array, y: Array) -> Array:
        model = sklearn_model(False).set_params(shrinkage=shrinkage)
        return sklearn.model_selection.permutation_test_score(
            model, X, y, cv=folds, n_permutations=count, scoring="roc_auc", n_jobs=workers
        )[1]

    if not sklearn:
        return []
    serial = on_blas(SKLEARN, lambda: partial(test, 1), (X, y), "lsqr, ")
    return [*serial, in_processes(partial(test, CORES), X, y)]


def sklearn_pairs_in_processes(X: Array, y: Array) -> list[Contender]:
    def make() -> Any:
        return sklearn_model(True).set_params(n_jobs=CORES)

    return [in_processes(partial(fit_and_predict, make), X, y, X[:1])] if sklearn else []


def in_processes(function: Callable[..., Any], *arguments: Any) -> Contender:
    def start_workers() -> Callable[..., Any]:
        function(*arguments)
        return function

    return Contender(SKLEARN, start_workers, arguments, f"lsqr, {CORES} processes")


# Predicting


def sklearn_with_weights(model: Any, method: str, dtype: DTypeLike) -> Any:
    """A scikit-learn model that holds the weights of one of ours, which saves fitting it."""

    def linear(coef: Array, intercept: Array, classes: Array) -> Any:
        peer = sklearn_model(False, "svd")
        peer.coef_, peer.intercept_ = coef.astype(dtype), intercept.astype(dtype)
        peer.classes_, peer.n_features_in_ = classes, model.n_features_in_
        return peer

    if hasattr(model, "pooling_"):
        peer = sklearn_quadratic("svd")
        peer.classes_, peer.n_features_in_ = model.classes_, model.n_features_in_
        peer.means_, peer.priors_ = model.means_.astype(dtype), model.priors_
        variances, axes = np.linalg.eigh(model.covariances_)
        peer.scalings_, peer.rotations_ = list(variances.astype(dtype)), list(axes.astype(dtype))
    elif hasattr(model, "pairs_"):
        peer = sklearn_model(True)
        peer.classes_, peer.n_features_in_ = model.classes_, model.n_features_in_
        peer.pairwise_indices_ = None
        peer.estimators_ = [
            linear(-coef[None], -intercept[None], np.arange(2))
            for coef, intercept in zip(*margin_weights(model), strict=True)
        ]
    else:
        peer = linear(model.coef_, model.intercept_, model.classes_)
    if method == "transform":
        peer.xbar_, peer.scalings_ = model.xbar_.astype(dtype), model.scalings_.astype(dtype)
        peer._max_components = peer._n_features_out = peer.scalings_.shape[1]
    if hasattr(model, "feature_names_in_"):
        peer.feature_names_in_ = model.feature_names_in_
    return peer


def predictors(
    model: Any,
    method: str,
    arguments: tuple[Any, ...],
    input_type: DTypeLike,
    estimator: Callable[[], Any] | None = None,
) -> list[Contender]:
    """Every peer that has `method`, to be called on (X,), or on (X, y) for ``score``.

    Hand NumPy takes the weights of our `model`. So do the others, unless `estimator` is given to
    return a fitted scikit-learn model. Narrow input gets float32 weights, which are faster.
    """
    dtype = scoring_type(input_type)
    converted = isinstance(arguments[0], np.ndarray) and arguments[0].dtype == dtype
    estimator = cache(estimator or partial(sklearn_with_weights, model, method, dtype))
    pairwise = hasattr(model, "pairs_")
    core_method = "predict" if method == "score" else method

    def complete(core: Callable[[Array], Array]) -> Callable[..., Any]:
        """Add the conversion and the scoring only where needed: a call can be a microsecond."""
        values = quickest_export(arguments[0])
        function = core if converted else lambda X: core(values(X).astype(dtype, copy=False))
        return (lambda X, y: (function(X) == as_array(y)).mean()) if method == "score" else function

    @cache
    def export(raw_scores: bool) -> bytes:
        import skl2onnx

        if pairwise and len(model.pairs_) > MOST_EXPORTED_PAIRS:
            raise TimeoutError("too many pairs to export")
        options = {"zipmap": False} | ({"raw_scores": True} if raw_scores else {})
        example = np.zeros((1, model.n_features_in_), dtype)
        return skl2onnx.to_onnx(estimator(), example, options=options).SerializeToString()

    def onnx_session(raw_scores: bool, threads: int) -> Callable[..., Any]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        session = onnxruntime.InferenceSession(
            export(raw_scores), options, providers=["CPUExecutionProvider"]
        )
        outputs = [session.get_outputs()[0 if core_method == "predict" else 1].name]
        if method == "predict_log_proba":
            return complete(lambda X: np.log(session.run(outputs, {"X": X})[0]))
        if pairwise:
            return complete(lambda X: session.run(outputs, {"X": X})[0].ravel())
        return complete(lambda X: session.run(outputs, {"X": X})[0])

    if pairwise:
        exports = [ONNX] if core_method == "predict" else []
    elif hasattr(model, "pooling_"):
        exports = [ONNX] if core_method in ("predict", "predict_proba", "predict_log_proba") else []
    else:
        exports = {
            "predict": [ONNX_RAW, ONNX],
            "predict_proba": [ONNX],
            "predict_log_proba": [ONNX],
            "decision_function": [ONNX_RAW],
        }.get(core_method, [])

    contenders = on_blas(
        NUMPY,
        lambda: complete(written_by_hand(model, core_method, dtype, len(arguments[0]))),
        arguments,
    )
    contenders += [
        Contender(name, partial(onnx_session, name == ONNX_RAW, n), arguments, _threads(n))
        for name in (exports if onnxruntime else [])
        for n in THREAD_COUNTS
    ]
    if sklearn and hasattr(sklearn_model(pairwise), method):
        contenders += on_blas(SKLEARN, lambda: getattr(estimator(), method), arguments)
    return contenders
