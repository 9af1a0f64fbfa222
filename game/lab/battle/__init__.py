"""Battle without its screen. Start with `rounds`, then `attacks`."""
