"""Verified downloads, and the guard that keeps third-party loaders offline."""
