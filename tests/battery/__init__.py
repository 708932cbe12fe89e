"""Every kind of candidate, on shapes of data that it was not tuned on, beside the plain libraries."""
