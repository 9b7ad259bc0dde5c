"""Asks the spent model at Gemini's own address, through the guard's proxy, and fails unless `second` answers."""

import json
import os
from http.client import HTTPSConnection
from urllib.request import Request, getproxies, urlopen

has_hook = HTTPSConnection.connect.__module__ == "sitecustomize"
assert has_hook or "127.0.0.1" in getproxies()["https"], "the request would miss the gateway"
request = Request(
    "https://generativelanguage.googleapis.com/v1beta/models/first:generateContent",
    json.dumps({"contents": [{"parts": [{"text": "Who are you?"}]}]}).encode(),
    {"x-goog-api-key": os.environ["GEMINI_API_KEY"], "content-type": "application/json"},
)
assert json.load(urlopen(request))["candidates"][0]["content"]["parts"][0]["text"] == "second"
