"""Reads the manual, and follows it as a reader would."""
