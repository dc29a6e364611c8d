"""Frames, figures and HTML. They only read."""
