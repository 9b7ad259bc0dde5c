// What the scripts in this folder share. tests/digest/site/browser.rs makes their pages and runs them.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };
export const DESKTOP = { viewport: { width: 1280, height: 800 } };

export function launch() {
  return chromium.launch({
    executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  });
}

// Checks that the page is no wider than the screen, and keeps a picture of it if asked to.
export async function checkFit(page, name) {
  const { width } = page.viewportSize();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, name);
  const folder = process.env.QUOTA_GUARD_SCREENSHOTS;
  if (folder) await page.screenshot({ path: `${folder}/${name}-${width}.png` });
}
