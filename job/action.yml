name: quota-guard job
description: Guards every later script of a scheduled language-model job, and tells a person when any step fails

# The binary fills in the defaults, so that it can tell what was written: in a guarded job, that wins on a step.
inputs:
  job:
    description: Tells the guard how the job ended; leave it unset
    default: ${{ toJSON(job) }}
  steps:
    description: The steps' outcomes, as toJSON(steps.*.outcome) gives them, to be told when an action fails under continue-on-error
  matrix:
    description: Tells matrix legs apart; leave it unset, or write none for jobs of one name to share an incident
    default: ${{ toJSON(matrix) }}

  # scripts/write-manifests writes these inputs from their declarations.
  model:
    description: "Replaces the model that the command asks for"
  fallback_models:
    description: "Models to try next, in order; provider:model names another provider, and auto or an empty value picks models that cost no more"
    default: (left out)
  providers:
    description: "Your own chat-completions servers for the chain, each as name=URL"
  expect_files:
    description: "Files, as globs, that this run must write and must not leave empty"
  min_answered:
    description: "Share of requests, such as 80%, that must be answered for the command to count as delivered"
  overload_waits:
    description: "Waits for one overloaded model, or none; by default 5s, and then 15s and 45s if no other model is left"
  max_wait:
    description: "The longest that requests wait in all during one outage (default: 8m)"
  request_timeout:
    description: "A provider that sends no content for this long counts as overloaded (default: 10m)"
  on_blocked:
    description: "stop or next: whether a request that a content filter refused goes to the next model (default: stop)"
  concurrency:
    description: "Requests in flight with ample quota; by default 3 if the quota left is known, else no cap"
  remaining_pct:
    description: "Percent of quota left; by default QUOTA_REMAINING_PCT, else the ledger's figure"
  daily_limit:
    description: "Requests a day, as a number or model=number; by default learned from the provider"
  minute_limit:
    description: "Requests a minute, as a number or model=number; by default learned from the provider"
  project:
    description: "Any name, to say that a provider's keys all share one quota"
  on_exhausted:
    description: "defer or run, when quota is spent before the start; by default the command runs, unless your own figure says to defer"
  resume_for:
    description: "How long the answers of unfinished work are kept; 0s turns resume off (default: 72h)"
  resume_secret:
    description: "Seals kept answers in place of the request's own key"
  max_runs_per_day:
    description: "Defer runs beyond this many in one quota day"
  max_requests:
    description: "Requests that one run may send to models; past that it is deferred, and the next resumes"
  wait_for_reset:
    description: "With quota spent, sleep through a reset that is this near (default: 10m)"
  backup_crons:
    description: "The workflow's cron lines, one a line, whose runs only make up for an undelivered slot"
  early_crons:
    description: "The workflow's cron lines, one a line, whose runs only serve to start the next slot on time"
  repeatable:
    description: "Running the job twice does no harm, so a later run may make up a failed, partial or plain delivery (default: false)"
  max_drift:
    description: "Tell people when a scheduled run starts later than this"
  fail_on:
    description: "The mildest outcome that turns the step red: degraded, deferred, failed or never. By default the step is red if the outcome is failed or the command fails"
  name:
    description: "The incident's identity; by default the workflow, job and matrix leg"
  gateway:
    description: "Send the command's model requests through the guard (default: true)"
  intercept:
    description: "auto sends commands and scripts through the guard's proxy, true also a job's JavaScript actions, and false nothing (default: auto)"
  state_dir:
    description: "Where state lives between runs"
  report:
    description: "Write the JSON report to this file"
  token:
    description: "GitHub token for issues and run history; GITHUB_TOKEN is used without it"
    default: ${{ github.token }}
  notify:
    description: "Mail, chat or webhook URLs to tell"
  heartbeat:
    description: "A dead-man's-switch URL in the healthchecks.io form"
  issue:
    description: "Keep an issue open while trouble lasts (default: true)"
  labels:
    description: "Labels for the issue (default: quota-guard)"
  assignees:
    description: "Who gets the issue; by default the repository's owner or the last actor"
  alert_after:
    description: "Keep deferred and degraded runs quiet for this long after the last ok run (default: 0s)"
  timezone:
    description: "The time zone that people read; by default the schedule's, else UTC"
  language:
    description: "The language of issues, messages and summaries: en, ja or zh; by default the digest's, else en"
  # The end of what scripts/write-manifests writes.

outputs:
  proceed:
    description: "false if the work should not be started, as when another run has the slot; for later steps to test"

runs:
  using: node24
  pre: pre.mjs
  main: main.mjs
  post: post.mjs
