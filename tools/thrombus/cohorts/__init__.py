"""A user's cohort: listing it from the layout that it came in, and checking it before training."""
