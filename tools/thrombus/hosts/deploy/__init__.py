"""MONAI Deploy applications: a DICOM study in, a SEG and an SR out."""
