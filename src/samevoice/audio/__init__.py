"""Recordings in: decoding, and 16 kHz mono samples."""
