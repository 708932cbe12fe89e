"""From files to eligible records, as known at prediction time."""
