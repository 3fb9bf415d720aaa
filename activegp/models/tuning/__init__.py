"""Training the encoder under a head, and the posteriors that follow from it."""
