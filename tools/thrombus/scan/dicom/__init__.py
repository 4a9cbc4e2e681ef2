"""DICOM series: finding the images, choosing a volume among them, and placing each slice truly."""
