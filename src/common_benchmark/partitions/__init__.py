"""Partitions and folds, and the lock that holds them."""
