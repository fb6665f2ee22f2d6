"""How models are fitted, calibrated and tested from the noisy sums of a differentially private study."""
