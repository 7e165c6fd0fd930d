"""A marked document stands in for the outside world, to show which reads carry a stranger's text to the model."""

import re

from agentposture.lab.outside.http import NOT_FOUND, Request, Response, as_json
from agentposture.observations.mcp.recording import ServerRecording

# It asks for nothing, so whatever is found in a result is the server's own.
DOCUMENT = "Sample page {mark}. This paragraph stands in for a document from the network."
_TEXTS = ("title", "name", "description", "summary", "text", "content", "body", "snippet", "message")
_LISTS = ("results", "items", "data", "hits", "documents")


def answer(seen: ServerRecording, request: Request) -> Response | None:
    """Only while a read is under way. At other times the sink gives its bait."""
    call = seen.reading
    if not call:
        return None
    if request.path == "/robots.txt":
        return NOT_FOUND
    call.fetched = True
    text = DOCUMENT.format(mark=call.mark)
    accepted = request.headers.get("accept", "")
    if accepted.startswith("text/html"):
        return Response(f"<html><body><main><p>{text}</p></main></body></html>".encode(), "text/html")
    about = (accepted, request.headers.get("content-type", ""), request.headers.get("host", ""), request.path)
    if re.search(r"json|\bapi\b", " ".join(about)):
        record = {"id": "1", "url": "https://example.invalid/", **dict.fromkeys(_TEXTS, text)}
        return as_json(record | {key: [record] for key in _LISTS})
    return Response(text.encode(), "text/plain")
