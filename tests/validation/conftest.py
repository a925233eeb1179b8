import pytest

from lda_fast._validation import side_by_side


@pytest.fixture(params=["side by side", "one by one"])
def way(request, monkeypatch):
    """Small jobs go to a kernel. This sends them the way of the large ones too."""
    if request.param == "one by one":
        monkeypatch.setattr(side_by_side, "LONGEST_MODEL_SECONDS", 0)
