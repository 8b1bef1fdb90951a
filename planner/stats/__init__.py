"""Statistical tests and summaries on plain arrays."""
