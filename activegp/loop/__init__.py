"""The learner, its log, and simulations of it."""
