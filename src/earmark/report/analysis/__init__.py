"""Computes the figures and the paired tests from a run's scores."""
