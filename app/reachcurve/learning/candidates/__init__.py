"""The ways to model how sources overlap. `interface.py` says what one is, and `registry.py` lists them."""
