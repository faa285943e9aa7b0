"""Keeps the service well: its timers, retention, erasure, and recovery at start."""
