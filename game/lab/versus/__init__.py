"""Versus without its screen: the `opponents` on offer, and the `race` against one."""
