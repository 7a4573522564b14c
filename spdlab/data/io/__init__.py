"""Readers for the files that users bring, and atomic writes."""
