"""What adapting a bundle takes. A node says so even where nothing that trains is installed."""

# It refuses fewer, cannot be sure of a gain with fewer, and usually shows a gain with as many.
MIN_PATIENTS, ENOUGH_PATIENTS, PATIENTS_FOR_A_GAIN = 5, 15, 20
DEFAULT_MINUTES = 20
REPORT_FILE = "report.html"
