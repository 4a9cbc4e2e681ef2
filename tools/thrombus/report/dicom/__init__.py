"""Results as DICOM, through highdicom. These are the only outputs that name the patient."""
