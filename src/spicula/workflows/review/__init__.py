"""Reviewing outlines and reading cases blinded: what the viewer does, apart from the web."""
