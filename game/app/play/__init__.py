"""The modes of Play, the coach and the birds."""
