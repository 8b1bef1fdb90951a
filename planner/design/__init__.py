"""What to run next, and on which plate."""
