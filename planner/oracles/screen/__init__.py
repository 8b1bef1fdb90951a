"""A simulated pooled screen: gene regulation in single cells, guides, and the sequencer's counts."""
