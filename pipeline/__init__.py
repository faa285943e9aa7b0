"""Arrays in, findings out. Knows nothing of DICOM, sockets, the database or who the patient is."""
