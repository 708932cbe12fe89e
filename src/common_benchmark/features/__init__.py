"""Encodings: learned from the records of one fit, and replayed."""
