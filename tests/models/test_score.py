import pytest

from spicula.models.score import Score


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.004, "<0.01"), (0.006, "0.01"), (0.5, "0.50"), (0.994, "0.99"), (0.996, ">0.99")],
)
def test_a_score_is_never_shown_as_certain(value, text):
    assert Score(value, "", "", 0.5).text == text
