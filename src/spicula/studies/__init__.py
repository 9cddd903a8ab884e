"""Recipes, splits, selectors, classifiers, networks and statistics."""
