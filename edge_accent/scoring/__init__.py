"""Samples in, results out. Nothing here reads a socket or a recording."""
