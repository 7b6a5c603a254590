"""Measurement models: item families, banks, raw-score distributions and populations."""
