"""Labelling one row at a time: a desk that needs no model, and a coach that works beside it."""
