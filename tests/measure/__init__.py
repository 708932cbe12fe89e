"""Measurements that take too long to be tests, or whose result is a figure. The Makefile runs them."""
