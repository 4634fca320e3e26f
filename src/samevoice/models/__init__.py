"""Models: the catalog, downloads, safe checkpoint reading and bundles."""
