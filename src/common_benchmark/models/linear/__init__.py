"""Generalized linear models, penalized or not, and their one solver."""
