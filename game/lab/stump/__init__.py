"""Stump it: the player's `traps`, the stored `levels`, and the `training` between them."""
