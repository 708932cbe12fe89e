"""Smooths, credibility and pairs, with the strength of each penalty learned from the fitting records."""
