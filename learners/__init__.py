"""Each family of model behind one contract, with calibration and the saved format."""
