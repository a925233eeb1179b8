"""From a file back to the object that was saved."""

from typing import Any

import lda_fast
from lda_fast._common import quietly
from lda_fast._core.model import Model
from lda_fast._core.records import read_options
from lda_fast._core.scatter import Scatter
from lda_fast._files.archive import File, read_archive
from lda_fast._files.migrations import migrate


@quietly  # a damaged file's numbers get an error, with no warning before it
def load(path: File) -> Any:
    """Read back a model, ``Stack`` or ``Scatter`` that ``save`` wrote. Nothing is executed.

    Parameters
    ----------
    path : str, path-like or binary file object
        An open file is read from where it stands to its end.

    Returns
    -------
    model, Stack or Scatter
        What was saved. On the same instruction set, a model predicts the same bit for bit.

    Raises
    ------
    ModelFileError
        If the file is cut short, damaged, inconsistent, pickled or of a newer format.

    Examples
    --------
    >>> import io
    >>> from lda_fast import LDA, load
    >>> file = io.BytesIO()
    >>> LDA().fit([[0], [1], [4], [5]], ["a", "a", "b", "b"]).save(file)
    >>> load(io.BytesIO(file.getvalue())).predict([[4.5]]).tolist()
    ['b']
    """
    with read_archive(path) as record:
        migrate(record)
        is_stack = record.field("kind", str) == "Stack"
        saved = _public_class(record.field("model" if is_stack else "kind", str), is_stack)
        loaded = saved(**read_options(record, "parameters", saved._SAVED_PARAMETERS))
        loaded._threads()  # refuses a bad number
        if is_stack:
            loaded = lda_fast.Stack._of(loaded, None)
        loaded._restore(record)
        return loaded


def _public_class(name: str, in_stack: bool) -> Any:
    """Files know a model by the name of its class in this package."""
    found = getattr(lda_fast, name) if name in lda_fast.__all__ else None
    if isinstance(found, type) and issubclass(found, Model if in_stack else (Model, Scatter)):
        return found
    raise ValueError(
        f"it holds a stack of {name!r:.60}, which is not a model"
        if in_stack
        else f"it holds a {name!r:.60}, which is not one of our models, a Scatter or a Stack"
    )
