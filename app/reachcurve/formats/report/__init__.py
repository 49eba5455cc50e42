"""A decision and its evidence as one HTML file, which needs no server, no network and no script."""
