"""Findings and methods in words, figures, and the pages that hold them."""
