"""Slang adapters: small LoRAs that act only on queries that hold one of their terms."""
