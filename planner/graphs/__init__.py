"""Graph mathematics: breakers and separation."""
