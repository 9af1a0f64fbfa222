"""Draws the game, in the window and off screen."""
