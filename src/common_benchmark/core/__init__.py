"""What every layer shares: records, problems, wording, digests and threads."""
