"""The state machine, the HUD and the cards of every mode that a person plays."""
