"""A MONAI Label app for all the bundles."""
