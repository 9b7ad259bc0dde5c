// Compares two sites, whose addresses are the arguments: one of 10 editions, and one of 1,000.
import assert from "node:assert/strict";
import { PHONE, launch } from "./browser.mjs";

const addresses = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage(PHONE);
let requests = 0;
page.on("request", () => requests++);

// The sites take turns and the best time counts, so that a busy machine slows both alike.
const fastest = [Infinity, Infinity];
for (let round = 0; round < 7; round++) {
  for (const [position, address] of addresses.entries()) {
    requests = 0;
    await page.goto(address);
    assert.equal(requests, 1);
    const took = await page.evaluate(() => performance.getEntriesByType("navigation")[0].domComplete);
    fastest[position] = Math.min(fastest[position], Math.round(took));
  }
}
console.log(`front page: ${fastest[0]} ms with 10 editions, ${fastest[1]} ms with 1,000`);
assert.ok(fastest[1] < 2 * fastest[0] + 100);

for (const [query, outcome, mostRequests] of [
  ["story", /newest 30/, 6],
  ["absent", /No story/, 36],
]) {
  requests = 0;
  const started = performance.now();
  await page.goto(`${addresses[1]}search.html?q=${query}`);
  await page.locator("#status", { hasText: outcome }).waitFor();
  console.log(`search for "${query}": ${Math.round(performance.now() - started)} ms, ${requests} requests`);
  assert.ok(requests <= mostRequests);
}
await browser.close();
