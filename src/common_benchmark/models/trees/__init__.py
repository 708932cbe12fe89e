"""A single tree, forests and boosting."""
