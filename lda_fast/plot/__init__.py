"""Pictures of fitted models. Each function takes ``ax=``, returns the axes, and shows nothing.

`_boundaries`, `_direction` and `_projection` are the three pictures. `_subject` lets them treat
our models, the drop-ins and pipelines alike, and `_canvas` gives each class its look. `_overlays`
has a projection's ellipses and arrows, and `_notes` finds room for texts.
"""

from lda_fast._runtime.errors import import_extra

import_extra("matplotlib", "plot", "lda_fast.plot")

from lda_fast.plot._boundaries import boundaries  # noqa: E402
from lda_fast.plot._direction import direction  # noqa: E402
from lda_fast.plot._projection import projection  # noqa: E402

__all__ = ["boundaries", "direction", "projection"]
