"""How many labels activegp needs, and how well it knows where it stands."""
