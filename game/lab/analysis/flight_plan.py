"""The former name of `trajectory`."""

from game.lab.analysis.trajectory import plan_trajectory

plan_flight = plan_trajectory
