"""From measurements to a network."""
