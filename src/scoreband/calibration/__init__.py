"""Item analysis, calibration, linking and equating."""
