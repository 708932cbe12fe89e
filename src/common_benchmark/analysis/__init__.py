"""Descriptions of data and of fitted models."""
