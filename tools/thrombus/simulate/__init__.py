"""Simulated heads and abdomens with known truth."""
