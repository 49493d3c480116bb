"""Services behind HTTP. These names are what a plug-in needs to add one."""

from earmark.systems.hosted.base import Hosted
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.wire import Body, form_body, json_body

__all__ = ["Body", "Hosted", "Sound", "form_body", "json_body"]
