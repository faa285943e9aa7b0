"""The dashboard, the JSON API, the health check and the metrics."""
