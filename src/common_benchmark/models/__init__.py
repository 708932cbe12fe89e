"""The kinds of candidate, and how they are tuned and run."""
