"""The functions of formulas."""
