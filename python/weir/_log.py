"""Passes Weir's log on to the logger "weir"."""

import logging

from . import _native
from ._advice import for_python

LEVELS = logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR
logger = logging.getLogger("weir")


def pass_on_log() -> None:
    for level, message in _native.take_log():
        logger.log(LEVELS[level], "%s", for_python(message))
