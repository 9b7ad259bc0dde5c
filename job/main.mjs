import { appendFileSync, readFileSync } from "node:fs";
import { isBackup } from "./backups.mjs";
import { launch } from "./launch.mjs";

function firedCron() {
  try {
    return JSON.parse(readFileSync(process.env.GITHUB_EVENT_PATH, "utf8")).schedule ?? "";
  } catch {
    return "";
  }
}

// A guard that cannot start must not stop the job, nor let a backup run deliver again.
if (launch("start") !== 0) {
  console.log("::warning title=quota-guard::The guard could not start, so this job is not guarded.");
  const proceed = !isBackup(process.env.INPUT_BACKUP_CRONS ?? "", firedCron());
  appendFileSync(process.env.GITHUB_OUTPUT, `proceed=${proceed}\n`);
  appendFileSync(process.env.GITHUB_STATE, "unusable=true\n");
}
