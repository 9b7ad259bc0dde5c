"""Gives the model `first` each task named in the arguments, and prints a line for each."""

import json
import sys

import anthropic
import cross
import openai
from cross import ASKED, MODEL, TOOL, Place
from google import genai

COUNT = [{"role": "user", "content": "Count."}]
CHAT_TOOLS = [{"type": "function", "function": TOOL}]


def chat(**settings):
    return openai.OpenAI().chat.completions.create(model=MODEL, **settings)


def message(**settings):
    return anthropic.Anthropic().messages.create(model=MODEL, max_tokens=99, **settings)


def gemini_tools():
    return cross.Gemini().tools()


def gemini_streamed_tools():
    return cross.Gemini().tools(stream=True)


def gemini_schema():
    return cross.Gemini().schema()


def gemini_pdf():
    document = genai.types.Part.from_bytes(data=b"%PDF-1.4", mime_type="application/pdf")
    # The SDK closes its connection once nothing refers to the client.
    gemini = cross.Gemini()
    return gemini.ask(contents=["What?", document]).text


def chat_pdf():
    file = {"filename": "a.pdf", "file_data": "data:application/pdf;base64,JVBERi0xLjQ="}
    return chat(messages=[{"role": "user", "content": [{"type": "file", "file": file}]}]).choices[0].message.content


def chat_tools():
    first = chat(messages=ASKED, tools=CHAT_TOOLS, reasoning_effort="low").choices[0].message
    call = first.tool_calls[0]
    history = [*ASKED, first, {"role": "tool", "tool_call_id": call.id, "content": "sunny"}]
    second = chat(messages=history, tools=CHAT_TOOLS, reasoning_effort="low").choices[0].message
    return f"{json.loads(call.function.arguments)['city']} {second.content}"


def chat_forced_tool():
    reply = chat(messages=ASKED, tools=CHAT_TOOLS, tool_choice={"type": "function", "function": {"name": "weather"}})
    return reply.choices[0].message.tool_calls[0].function.name


def chat_schema():
    reply = openai.OpenAI().chat.completions.parse(model=MODEL, messages=COUNT, response_format=Place)
    return reply.choices[0].message.parsed.city


def chat_choices_schema():
    properties = {
        "city": {"oneOf": [{"type": "string"}, {"type": "integer"}]},
        "size": {"type": ["string", "null"], "enum": ["big", None]},
    }
    schema = {"name": "place", "schema": {"type": "object", "properties": properties}}
    reply = chat(messages=COUNT, response_format={"type": "json_schema", "json_schema": schema})
    return json.loads(reply.choices[0].message.content)["city"]


def chat_stop():
    return chat(messages=COUNT, stop=[" END"]).choices[0].message.content


def chat_streamed_stop():
    chunks = chat(messages=COUNT, stop=" END", stream=True)
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


def chat_plain():
    return chat(messages=COUNT).choices[0].message.content


def chat_extras():
    return chat(messages=COUNT, extra_body={"enable_thinking": True, "flux_level": 3}).choices[0].message.content


def chat_with_reasoning():
    earlier = {"role": "assistant", "content": "Hello!", "reasoning_content": "A greeting."}
    return chat(messages=[*COUNT, earlier, *COUNT]).choices[0].message.content


def messages_effort():
    output = {"effort": "max", "format": {"type": "json_schema", "schema": Place.model_json_schema()}}
    return json.loads(message(messages=COUNT, output_config=output).content[-1].text)["city"]


def messages_context():
    edits = {"context_management": {"edits": [{"type": "clear_thinking_20251015"}]}}
    reply = message(messages=COUNT, thinking={"type": "adaptive"}, extra_body=edits)
    return "".join(block.text for block in reply.content if block.type == "text")


def messages_forced_tool():
    tool = {"name": "weather", "input_schema": TOOL["parameters"]}
    reply = message(messages=ASKED, tools=[tool], tool_choice={"type": "tool", "name": "weather"})
    return reply.content[-1].name


for task in sys.argv[1:]:
    print(globals()[task]())
