"""Texts to vectors, and their cache."""

from activegp.encoders.checkpoint import EncoderError
from activegp.encoders.encoder import Encoder, Encoding
from activegp.encoders.language import default_encoder
from activegp.encoders.texts import as_texts

__all__ = ["Encoder", "EncoderError", "Encoding", "as_texts", "default_encoder"]
