"""Games against an AI."""
