// github-parser FILE…: checks workflows and action manifests with GitHub's own parser, and prints what it objects to.
// Node cannot load that library as it is published, so scripts/install-tools bundles it with this file.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

import { FeatureFlags } from "@actions/expressions";
import { registerLogger, validate } from "@actions/languageservice";
import { TextDocument } from "vscode-languageserver-textdocument";
import { parseDocument, visit } from "yaml";

const WARNING = 2;
const featureFlags = new FeatureFlags({ allowBackgroundSteps: true });

function complain(place, message) {
  console.log(`${place}: ${message}`);
  process.exitCode = 1;
}

// The library forgets the ids of the steps inside a group, and warns wherever their outputs are read.
function falseWarnings(text) {
  const warnings = [];
  visit(parseDocument(text), {
    Pair(_, pair, path) {
      const isInGroup = path.at(-3)?.key?.value === "parallel";
      if (isInGroup && pair.key?.value === "id") {
        warnings.push(`Context access might be invalid: ${pair.value?.value}`);
      }
    },
  });
  return warnings;
}

async function check(file) {
  // GitHub ignores a byte-order mark.
  const text = readFileSync(file, "utf8").replace(/^\uFEFF/, "");
  const document = TextDocument.create(pathToFileURL(file).href, "yaml", 1, text);
  const ignored = falseWarnings(text);
  for (const { severity, range, message } of await validate(document, { featureFlags })) {
    // The parser's own errors have no severity. Anything milder than a warning is a hint for an editor.
    const isGrave = severity === undefined || severity <= WARNING;
    if (isGrave && !ignored.includes(message)) {
      complain(`${file}:${range.start.line + 1}`, message);
    }
  }
}

async function main(files) {
  if (files.length === 0) {
    complain("github-parser", "name the files to check");
  }
  let current;
  // The library logs a crash of its own, and then reports the file as sound.
  registerLogger({ error: (message) => complain(current, message), warn() {}, info() {}, log() {} });
  for (current of files) {
    await check(current);
  }
}

main(process.argv.slice(2));
