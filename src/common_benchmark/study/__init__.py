"""A locked study: sealing, resamples and judging."""
