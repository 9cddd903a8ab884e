"""Scans, nodules, geometry and errors: what every other layer builds on."""
