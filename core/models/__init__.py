"""Readers for each family of text encoder checkpoints, and the writer of students."""
