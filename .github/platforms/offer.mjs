// Prints a dist/DOWNLOADS by which the launcher fetches this binary, as it would a release.
//   node offer.mjs BINARY
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const binary = process.argv[2];
const checksum = createHash("sha256").update(readFileSync(binary)).digest("hex");
for (const platform of ["macos-arm64", "macos-x64", "windows-x64"]) {
  console.log(`${platform} ${checksum} ${pathToFileURL(binary)}`);
}
