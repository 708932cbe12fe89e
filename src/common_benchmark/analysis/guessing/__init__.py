"""What `init` makes of a bare file: its markers, its columns' roles, and the shape of its records."""
