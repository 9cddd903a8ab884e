import numpy as np

from spicula.core.geometry import Grid, Volume
from spicula.segmentation.learned.doubts import doubts

Z, Y, X = np.indices((32, 32, 32)) - 16
BALL, TUBE = Z**2 + Y**2 + X**2 <= 9, Z**2 + Y**2 <= 9


def window(tissue):
    return Volume(np.where(tissue, 30.0, -850.0), Grid.around((0, 0, 0), 1.0, 32))


def test_a_piece_of_a_tube_may_be_a_vessel():
    (warning,) = doubts(window(TUBE), BALL, 0.9)
    assert "may be a vessel" in warning


def test_a_ball_is_doubted_only_for_its_confidence():
    thin_vessel, wall = Z**2 + Y**2 <= 1, X > 2
    assert doubts(window(BALL | thin_vessel), BALL, 0.9) == ()
    assert doubts(window(BALL | wall), BALL, 0.9) == ()
    assert "confidence 0.70" in doubts(window(BALL), BALL, 0.7)[0]
