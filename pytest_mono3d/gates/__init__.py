"""From a gate to a verdict and its explanation. Nothing here knows pytest."""
