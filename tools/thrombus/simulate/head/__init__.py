"""Simulated stroke patients: a vessel tree and a clot painted into a head, then scanned twice."""
