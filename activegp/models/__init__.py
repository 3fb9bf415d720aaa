"""The classifiers: label-free features, a kernel fitted by evidence, and a calibrated GP."""
