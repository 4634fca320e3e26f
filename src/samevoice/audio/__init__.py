"""Recordings in: lists of inputs, decoding, and 16 kHz mono samples."""
