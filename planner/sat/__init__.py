"""What independence facts prove, by SAT."""
