"""Running one job on every nodule of a cohort: workers, cache and resuming."""

# A row takes a second or so, but a worker's first may have to compile, on a busy machine.
TIMEOUT_S = 300.0
