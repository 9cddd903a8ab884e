"""Rebuilding the bundled model and its validation page: `python -m training.model --help`."""
