"""What the flow keeps in a result's folder, beside each plane's pixels."""

FILE, OUTLINES_FILE = "flow.json", "flow_outlines.json"
