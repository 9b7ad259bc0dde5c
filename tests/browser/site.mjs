// Reads a site of 60 days, which ends on 3 August 2026. The arguments are its address and its folder.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { DESKTOP, PHONE, checkFit, launch } from "./browser.mjs";

const [address, folder] = process.argv.slice(2);
const METEORITE = "Café owner finds a meteorite in her garden";
const TRAIN = "東海道新幹線、全線で運転再開";
const PLANE = "国产大飞机完成首次商业飞行";
const COFFEE = "ＡＩがコーヒーの味を予測";
const CHIP = "华为在北京发布新款 GPU 芯片";
const LAB = "U.S. lab in Łódź tests GPT\u20115";
const QUERIES = [
  ["GARDEN cafe", [METEORITE]],
  ["meteor,", [METEORITE]],
  ['"her garden"', [METEORITE]],
  ['"garden her"', []],
  ["arden", []],
  ["新幹線", [TRAIN]],
  ["新幹線の運転再開", [TRAIN]],
  ["新幹線　大雪", []],
  ["飞机", [PLANE]],
  ["大飞机商业飞行", [PLANE]],
  ["华为芯片", [CHIP]],
  ["北京新款芯片", [CHIP]],
  ["华为GPU芯片", [CHIP]],
  ['"华为芯片"', []],
  ["华为飞机", []],
  ["华北新片", []],
  ["gpt-5", [LAB]],
  ["lodz", [LAB]],
  ["US lab", [LAB]],
  ["u.s.", [LAB]],
  ["味", [COFFEE]],
  ["ai", [COFFEE]],
  ["ｺｰﾋｰ", [COFFEE]],
  ["こーひー", [COFFEE]],
  ["c++", ["Airline adds C++ to its timetable"]],
  ["<img", ["Markup <img src=x> stays text"]],
  ["a(b[\\", []],
];

// The headlines that the search page shows, once it has finished.
async function results(page) {
  await page.locator("#status", { hasText: /found|No story|Could not/ }).waitFor();
  return page.locator("#results a").allTextContents();
}

async function search(page, query) {
  await page.getByRole("searchbox").fill(query);
  await page.keyboard.press("Enter");
  return results(page);
}

async function follow(page, link, file) {
  await link.click();
  await page.waitForURL((url) => url.href.split(/[#?]/)[0] === address + file);
}

// Checks the page's width, and on a phone that each link and button is at least 44 pixels high, for a thumb.
async function checkLayout(page, name) {
  await checkFit(page, name);
  if (page.viewportSize().width > PHONE.viewport.width) return;
  const tooSmall = await page.locator("a:visible, button:visible, input").evaluateAll((targets) =>
    targets.filter((target) => target.getBoundingClientRect().height < 43.5).map((target) => target.outerHTML),
  );
  assert.deepEqual(tooSmall, [], name);
}

async function findAndStep(page) {
  await page.goto(address);
  await checkLayout(page, "front");
  assert.deepEqual(await search(page, "meteorite"), [METEORITE]);
  await checkLayout(page, "search");

  await follow(page, page.getByRole("link", { name: METEORITE }), "2026-06-14.html");
  const headline = page.locator(":target a").first();
  assert.equal(await headline.textContent(), METEORITE);
  assert.equal(await headline.evaluate((link) => getComputedStyle(link).textDecorationLine), "underline");
  await checkLayout(page, "day");
  await page.goBack();
  assert.deepEqual(await results(page), [METEORITE]);
  await page.goForward();

  await follow(page, page.locator("a[rel=next]").first(), "2026-06-15.html");
  await follow(page, page.locator("a[rel=next]").last(), "2026-06-16.html");
  await follow(page, page.locator("a[rel=prev]").last(), "2026-06-15.html");
  assert.equal(await page.locator(".date").textContent(), "Monday, 15 June 2026");
  await follow(page, page.getByRole("link", { name: "June 2026" }).first(), "2026-06.html");
  await checkLayout(page, "month");
  await follow(page, page.getByRole("link", { name: "Weather report 25" }), "2026-06-30.html");
  await follow(page, page.locator("a[rel=next]").first(), "2026-07-01.html");
  await follow(page, page.getByRole("link", { name: "All editions" }), "index.html");
}

async function searchInEachLanguage(page) {
  await page.goto(`${address}search.html`);
  for (const [query, headlines] of QUERIES) {
    assert.deepEqual(await search(page, query), headlines, query);
  }
  const newestFirst = Array.from({ length: 60 }, (_, back) => `Weather report ${59 - back}`);
  assert.deepEqual(await search(page, "weather"), newestFirst.slice(0, 30));
  await page.getByRole("button", { name: "Show older" }).click();
  await page.getByRole("link", { name: "Weather report 0" }).waitFor();
  assert.deepEqual(await results(page), newestFirst);
}

async function searchWithAMonthAway(page) {
  await page.route(/2026-06\.js/, (route) => route.abort());
  await page.goto(`${address}search.html`);
  assert.deepEqual(await search(page, "meteorite"), []);
  assert.match(await page.getByRole("status").textContent(), /Could not load June 2026/);
  await page.unrouteAll();
  assert.deepEqual(await search(page, "meteorite"), [METEORITE]);
}

async function readWithoutScripts(page) {
  await page.goto(`${address}search.html?q=meteorite`);
  assert.match(await page.locator("aside").textContent(), /needs JavaScript/);
  await follow(page, page.getByRole("link", { name: "June" }), "2026-06.html");
  await follow(page, page.getByRole("link", { name: METEORITE }), "2026-06-14.html");
}

async function searchFromDisk(page) {
  await page.goto(pathToFileURL(`${folder}/index.html`).href);
  assert.deepEqual(await search(page, "飞机"), [PLANE]);
}

const browser = await launch();
for (const [visit, options] of [
  [findAndStep, PHONE],
  [findAndStep, DESKTOP],
  [searchInEachLanguage, PHONE],
  [searchWithAMonthAway, DESKTOP],
  [readWithoutScripts, { ...PHONE, javaScriptEnabled: false }],
  [searchFromDisk, DESKTOP],
]) {
  const page = await browser.newPage(options);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => {
    const isWithinSite = request.url().startsWith(address) || request.url().startsWith("file:");
    if (!isWithinSite) faults.push(request.url());
  });
  await visit(page);
  assert.deepEqual(faults, [], visit.name);
  await page.close();
}
await browser.close();
