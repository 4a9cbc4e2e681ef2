"""Programs that run the bundles inside MONAI Label and MONAI Deploy, each in an environment of its own."""
