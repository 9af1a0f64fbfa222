"""The user's data directory, its file formats, and the pretrained agents."""
