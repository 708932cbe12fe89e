"""Results, and their forms as tables, JSON and HTML."""
