"""Random streams, which the laboratory shares with the product."""

from tabchameleon.streams import stream

__all__ = ["stream"]
