"""Each paper's tables, from held-out cases."""
