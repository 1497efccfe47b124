"""Answering queries from a gallery."""
