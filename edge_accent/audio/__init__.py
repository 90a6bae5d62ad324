"""Bytes and files in, 8 kHz samples out."""
