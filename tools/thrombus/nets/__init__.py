"""Network parts that several bundles share, with their precision and stored weights."""
