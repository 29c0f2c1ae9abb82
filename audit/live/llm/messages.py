"""Messages in the chat-completions shape, which a provider of another shape translates."""

import re
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from audit.base.hashing import sha256

Message = Mapping[str, Any]
"""One message of a conversation, in the chat-completions shape."""

_DATA_URL = re.compile(r"data:[\w/+.-]+;base64,")


def user_message(text: str, *images: bytes) -> Message:
    """A message from the user.

    Args:
        text: What it says.
        *images: PNG files, such as `screenshot_bytes()` gives.
    """
    urls = (f"data:image/png;base64,{b64encode(image).decode()}" for image in images)
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts] if parts else text}


def without_images(value: Any) -> Any:
    """Messages for the record: the hash of each data URL stands in for it."""
    if isinstance(value, Mapping):
        return {key: without_images(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_images(item) for item in value]
    if isinstance(value, str) and _DATA_URL.match(value):
        return f"sha256:{sha256(value.encode(errors='replace'))}"
    return value
