name: Watch the schedules

on:
  schedule: [{ cron: "17 */3 * * *" }]
  workflow_dispatch:

permissions: { contents: read, actions: read, issues: write }

concurrency: quota-guard-watch

jobs:
  watch:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: org/quota-guard@v1
        with:
          mode: watch
          notify: ${{ secrets.NOTIFY_URL }}
          # GitHub can drop this schedule too. Only something outside GitHub notices that.
          heartbeat: ${{ secrets.WATCH_HEARTBEAT }}
