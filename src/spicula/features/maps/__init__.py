"""Per-pixel texture maps of an axial slice, shared by `perinodular` and `classic`."""
