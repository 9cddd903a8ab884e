"""Model files, the bundled model and clinical risk formulas."""
