"""Exercises for a course: their starter files, and the grader."""
