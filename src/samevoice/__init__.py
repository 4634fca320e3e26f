"""Tell whose voice is in a recording."""

import os

import lazy_loader

# Dependencies read these as they are imported, so they are set before any of them can be.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0")

# The names in __init__.pyi. Importing them all now would cost the command line a second.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
