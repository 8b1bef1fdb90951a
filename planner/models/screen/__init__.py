"""The continuous model for pooled screens: straight edges, counts, and thousands of genes."""
