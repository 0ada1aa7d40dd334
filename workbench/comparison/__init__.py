"""Figures over a whole corpus, from tallies that merge by addition."""
