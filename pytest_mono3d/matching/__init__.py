"""What became of each label and detection: the crop, the pairs, the errors and the tracks."""
