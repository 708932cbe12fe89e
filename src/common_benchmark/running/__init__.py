"""The unit of work, and where it is done: the cache, this machine or a cluster."""
