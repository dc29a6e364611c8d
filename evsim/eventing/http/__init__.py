"""Scripted HTTP: what `curl()` reaches instead of the network."""
