"""Measuring text encoders against a frozen gallery."""
