"""Policies that users write: `.py` files, functions and objects."""
