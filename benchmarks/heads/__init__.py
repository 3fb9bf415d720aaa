"""The heads on the protocols of Yläjärvi's thesis, and on CLINC150."""
