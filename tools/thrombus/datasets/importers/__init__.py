"""Case lists from the layouts that cohorts come in. Nothing is copied."""
