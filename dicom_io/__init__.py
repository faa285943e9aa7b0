"""Reads images from DICOM and writes results as DICOM."""

import logging
import warnings

from pydicom import config

# Scanners and anonymisers write invalid values that must pass through unchanged, and the libraries' complaints
# about them would put names and UIDs into the log.
config.settings.reading_validation_mode = config.IGNORE
config.settings.writing_validation_mode = config.IGNORE
warnings.filterwarnings("ignore", module=r"(pydicom|highdicom)\b")
for _library in ("pydicom", "highdicom"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)
