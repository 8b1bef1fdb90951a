"""A pooled screen's counts, from the files that hold them to wells."""
