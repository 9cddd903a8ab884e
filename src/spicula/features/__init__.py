"""From a nodule to named numbers."""
