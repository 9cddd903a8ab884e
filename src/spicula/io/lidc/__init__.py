"""The LIDC-IDRI collection: its readers' outlines and ratings, and its diagnoses."""
