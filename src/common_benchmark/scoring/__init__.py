"""Metrics, paired intervals and selection. Sees only outcomes, predictions, weights and dates."""
