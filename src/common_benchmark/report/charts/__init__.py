"""Charts: what each one shows, and how it is drawn."""
