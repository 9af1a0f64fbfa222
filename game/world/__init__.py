"""The rules, the simulation, what agents see, and the Gymnasium environments."""
