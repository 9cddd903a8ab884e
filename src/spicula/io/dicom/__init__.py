"""DICOM: from files to a series, to a scan; and segmentations and structure sets to masks."""
