#!/usr/bin/env python3
"""Rewrites the table of published prices, by which the fallback `auto` chooses, from LiteLLM's package.

With no argument, it downloads the newest release with pip. An argument names a folder in which LiteLLM is installed.
None of the package's code is run.
"""

import importlib.metadata
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).resolve().parent.parent / "crates/wire/src/prices"
SOURCE_FILE = "litellm/model_prices_and_context_window_backup.json"
# LiteLLM's name for each provider, and the catalog's. The others list their own prices, charge for more than tokens, or
# are not priced by LiteLLM.
PROVIDERS = {
    "anthropic": "anthropic",
    "cerebras": "cerebras",
    "dashscope": "dashscope",
    "deepseek": "deepseek",
    "fireworks_ai": "fireworks",
    "gemini": "gemini",
    "groq": "groq",
    "minimax": "minimax",
    "mistral": "mistral",
    "moonshot": "moonshot",
    "openai": "openai",
    "xai": "xai",
    "zai": "zhipu",
}
# These providers give some models away. For the others, a price of 0 may only mean that none was found.
HAS_FREE_MODELS = {"gemini", "zhipu"}
LONG_PROMPT_FIELD = re.compile(r"input_cost_per_token_above_(\d+)k_tokens")
# Stands for the longest prompt of a model whose limit is not given.
NO_LIMIT = 100_000_000

Entry = dict[str, Any]


class Rate(NamedTuple):
    """Dollars for a token of input and of output, for prompts of up to `longest` tokens."""

    longest: int
    input: float | None
    output: float | None


def rates_of(entry: Entry) -> list[Rate]:
    """The model's rates, from the shortest prompts to the longest."""
    if "tiered_pricing" in entry:
        return [
            Rate(int(tier["range"][1]), tier.get("input_cost_per_token"), tier.get("output_cost_per_token"))
            for tier in entry["tiered_pricing"]
        ]
    limit = int(entry.get("max_input_tokens") or NO_LIMIT)
    matches = [LONG_PROMPT_FIELD.fullmatch(field) for field in entry]
    steps = sorted(int(match[1]) for match in matches if match and int(match[1]) * 1000 < limit)
    suffixes = [""] + [f"_above_{thousands}k_tokens" for thousands in steps]
    ends = [thousands * 1000 for thousands in steps] + [limit]
    return [
        Rate(end, entry.get(f"input_cost_per_token{suffix}"), entry.get(f"output_cost_per_token{suffix}"))
        for suffix, end in zip(suffixes, ends, strict=True)
    ]


def cells_of(provider: str, entry: Entry) -> str | None:
    """The cells that follow a model's name, or None if its price is not known in full."""
    if entry.get("input_cost_per_request"):
        return None
    cells = []
    for rate in rates_of(entry):
        if rate.input is None or rate.output is None:
            return None
        is_free = rate.input == 0 or rate.output == 0
        if is_free and provider not in HAS_FREE_MODELS:
            return None
        cells.append(f"{rate.longest} {rate.input * 1e6:.6g} {rate.output * 1e6:.6g}")
    return "\t".join(cells)


def rows_of(entries: dict[str, Entry]) -> list[str]:
    found: dict[tuple[str, str], set[str | None]] = {}
    for key, entry in entries.items():
        their_name = entry.get("litellm_provider", "")
        if their_name not in PROVIDERS or entry.get("mode") not in ("chat", "responses"):
            continue
        provider = PROVIDERS[their_name]
        model = key.removeprefix(f"{their_name}/").lower()
        # A fine-tuned model has a name of its owner's, and Fireworks' API takes only the long form of a name.
        is_callable = not model.startswith("ft:") and (provider != "fireworks" or model.startswith("accounts/"))
        if is_callable:
            found.setdefault((provider, model), set()).add(cells_of(provider, entry))
    rows = []
    for (provider, model), versions in sorted(found.items()):
        # A model can be entered twice, and is left out if the two entries disagree.
        if len(versions) == 1 and None not in versions:
            rows.append(f"{provider}\t{model}\t{versions.pop()}")
    return rows


def write_table(installed_in: str) -> None:
    package = next(iter(importlib.metadata.distributions(name="litellm", path=[installed_in])), None)
    if package is None:
        sys.exit(f"The table was not changed: LiteLLM is not installed in {installed_in}.")
    rows = rows_of(json.loads(Path(installed_in, SOURCE_FILE).read_text(encoding="utf-8")))
    missing = set(PROVIDERS.values()) - {row.split("\t")[0] for row in rows}
    if missing:
        sys.exit(f"The table was not changed: LiteLLM has no prices for {', '.join(sorted(missing))}.")
    heading = [
        f"# Written by scripts/refresh_prices.py from LiteLLM {package.version}, (c) Berri AI, under the LICENSE beside it.",
        "# A provider, a model, and then its rates: the longest prompt in tokens, and dollars for a million in and out.",
    ]
    (FOLDER / "published.tsv").write_text("\n".join(heading + rows) + "\n", encoding="utf-8", newline="\n")
    (FOLDER / "LICENSE").write_text(package.read_text("licenses/LICENSE") or "", encoding="utf-8", newline="\n")
    print(f"Wrote the prices of {len(rows)} models, from LiteLLM {package.version}.")


def main() -> None:
    if len(sys.argv) > 1:
        write_table(sys.argv[1])
        return
    with tempfile.TemporaryDirectory() as folder:
        options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", "--target", folder]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, "litellm"], check=True)
        write_table(folder)


if __name__ == "__main__":
    main()
