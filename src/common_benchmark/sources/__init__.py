"""Files as typed columns: a module for each format; numbers, dates and headers."""
