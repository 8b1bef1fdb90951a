"""Campaigns against an oracle, their scores, and forecasts."""
