"""Joins the game, the learners and storage: evaluation, analysis, training and studies."""
