"""GPU timing. Nothing here touches the driver until it is used."""

from lapmark.cuda.by_hand import EventTimer, StreamBlocker
from lapmark.cuda.device import is_available

__all__ = ["EventTimer", "StreamBlocker", "is_available"]
