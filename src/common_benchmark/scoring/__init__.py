"""Metrics, paired intervals and selection. Sees only outcomes, predictions and weights."""
