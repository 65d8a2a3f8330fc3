"""Grouping a collection by place, or into the copies of each shot. `grouping.py` has the steps."""
