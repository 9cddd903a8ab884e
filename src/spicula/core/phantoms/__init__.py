"""Synthetic CT with nodules of known size, for the demo and for tests."""

from spicula.core.phantoms.generator import DEMO_NODULES, Phantom, chest, lung_crop
from spicula.core.phantoms.lesions import Lesion

__all__ = ["DEMO_NODULES", "Lesion", "Phantom", "chest", "lung_crop"]
