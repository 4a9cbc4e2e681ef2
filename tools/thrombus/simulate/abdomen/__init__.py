"""Simulated aneurysms, painted into real or procedural abdomens."""
