"""Asks Gemini one question. Needs only Python and GEMINI_API_KEY."""

import json
import os
import sys
from urllib.request import Request, urlopen

GEMINI = "https://generativelanguage.googleapis.com"

question = " ".join(sys.argv[1:]) or "Name three rivers."
request = Request(
    f"{GEMINI}/v1beta/models/gemini-flash-latest:generateContent",
    data=json.dumps({"contents": [{"parts": [{"text": question}]}]}).encode(),
    headers={
        "content-type": "application/json",
        "x-goog-api-key": os.environ["GEMINI_API_KEY"],
    },
)
with urlopen(request, timeout=600) as reply:
    print(json.load(reply)["candidates"][0]["content"]["parts"][0]["text"])
