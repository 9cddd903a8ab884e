"""From a feature table to validated models and statistics."""
