"""The tables of a study, each computed from finished predictions or from the cohort."""
