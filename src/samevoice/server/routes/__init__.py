"""The HTTP API. Each route only reads its form and calls the library."""
