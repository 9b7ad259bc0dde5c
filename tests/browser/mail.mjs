// Shows a mail's HTML part, whose file is the argument, on a phone and on a desktop.
import { pathToFileURL } from "node:url";
import { DESKTOP, PHONE, checkFit, launch } from "./browser.mjs";

const browser = await launch();
for (const device of [PHONE, DESKTOP]) {
  const page = await browser.newPage(device);
  await page.goto(pathToFileURL(process.argv[2]).href);
  await checkFit(page, "mail");
}
await browser.close();
