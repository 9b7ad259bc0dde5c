"""Asks the model `first` at a fixed address, through each client named in the arguments, and prints the answers."""

import asyncio
import json
import os
import ssl
import sys
from urllib.request import Request, urlopen

GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/first:generateContent"
BODY = {"contents": [{"parts": [{"text": "hi"}]}]}
HEADERS = {"x-goog-api-key": os.environ.get("GEMINI_API_KEY", ""), "content-type": "application/json"}
MESSAGES = [{"role": "user", "content": "hi"}]
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"


def text(reply):
    return reply["candidates"][0]["content"]["parts"][0]["text"]


def requests():
    import requests

    return text(requests.post(GEMINI, json=BODY, params={"key": os.environ["GEMINI_API_KEY"]}, timeout=60).json())


def own_bundle():
    import certifi
    import requests

    return text(requests.post(GEMINI, json=BODY, headers=HEADERS, verify=certifi.where(), timeout=60).json())


def aiohttp():
    import aiohttp

    async def ask():
        async with aiohttp.ClientSession() as session, session.post(GEMINI, json=BODY, headers=HEADERS) as reply:
            return await reply.json()

    return text(asyncio.run(ask()))


def httpx():
    import httpx

    return text(httpx.post(GEMINI, json=BODY, headers=HEADERS, timeout=60).json())


def urllib(context=None):
    return text(json.load(urlopen(Request(GEMINI, json.dumps(BODY).encode(), HEADERS), timeout=60, context=context)))


def strict():
    """Checks certificates as Python 3.13 does by default."""
    context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return urllib(context)


def gemini():
    from google import genai

    client = genai.Client()
    return client.models.generate_content(model="first", contents="hi").text


def anthropic():
    from anthropic import Anthropic

    return Anthropic().messages.create(model="first", messages=MESSAGES, max_tokens=100).content[0].text


def openai_default():
    from openai import OpenAI

    return OpenAI().chat.completions.create(model="first", messages=MESSAGES).choices[0].message.content


def groq_by_openai(**more):
    from openai import OpenAI

    client = OpenAI(base_url="https://api.groq.com/openai/v1")
    return client.chat.completions.create(model="first", messages=MESSAGES, **more)


def openai():
    return groq_by_openai().choices[0].message.content


def openai_stream():
    return "".join(chunk.choices[0].delta.content or "" for chunk in groq_by_openai(stream=True))


def litellm():
    import litellm

    return litellm.completion(model="gemini/first", messages=MESSAGES).choices[0].message.content


def litellm_async():
    import litellm

    return asyncio.run(litellm.acompletion(model="gemini/first", messages=MESSAGES)).choices[0].message.content


def litellm_own_key():
    import litellm

    key = os.environ["AI_API_KEY"]
    return litellm.completion(model="gemini/first", messages=MESSAGES, api_key=key).choices[0].message.content


def langchain():
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model="first").invoke("hi").text


def mistral():
    from mistralai.client import Mistral

    client = Mistral(api_key=os.environ["MISTRAL_API_KEY"])
    return client.chat.complete(model="first", messages=MESSAGES).choices[0].message.content


def old_gemini(**more):
    import google.generativeai as genai

    genai.configure(api_key=os.environ["GEMINI_API_KEY"], **more)
    return genai.GenerativeModel("first").generate_content("hi", request_options={"timeout": 60}).text


def old_gemini_rest():
    return old_gemini(transport="rest")


for name in sys.argv[1:]:
    print(f"{name}: {globals()[name]()}")
