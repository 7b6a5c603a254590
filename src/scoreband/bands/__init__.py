"""Intervals for true raw and scale scores (Lee, Brennan and Kolen, 2002)."""
