"""The Rival: its stored `levels`, and the `training` that adds one after each defeat."""
