"""Stored voices: the one store of voiceprints, its search index, and the one naming rule."""
