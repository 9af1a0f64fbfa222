"""The library of agents, each one's page, Watch and tournaments."""
