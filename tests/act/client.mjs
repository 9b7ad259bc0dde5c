// Stands in for actions/cache under act, over the library that the real action uses.
import { appendFileSync } from "node:fs";
import { restoreCache, saveCache } from "@actions/cache";

const { INPUT_PATH: path, INPUT_KEY: key, "INPUT_RESTORE-KEYS": prefixes } = process.env;

// Unlike the real action, this one fails its step on any trouble.
if (prefixes) {
  const lookupOnly = process.env["INPUT_LOOKUP-ONLY"] === "true";
  // The real action gives the same for an outage as for an empty cache.
  const isDown = process.env.CACHE_FAILS_TO_RESTORE && !lookupOnly;
  const found = isDown ? undefined : await restoreCache([path], key, prefixes.trim().split("\n"), { lookupOnly });
  console.log(`${lookupOnly ? "looked up" : "restored"}: ${found}`);
  appendFileSync(process.env.GITHUB_OUTPUT, `cache-matched-key=${found ?? ""}\n`);
} else {
  await saveCache([path], key);
  console.log(`saved: ${key}`);
}
