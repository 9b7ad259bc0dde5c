name: quota-guard
description: Keeps a scheduled language-model job delivering when quota runs out, and tells a person when it cannot
branding:
  icon: shield
  color: green

# The binary fills in the defaults, so that it can tell what was written: in a guarded job, that wins on a step.
inputs:
  mode:
    description: "What the step does: run, watch or doctor"
    default: "run"
  # An input, because act shows a composite action's own steps no matrix.
  matrix:
    description: Tells matrix legs apart; leave it unset, or write none for jobs of one name to share an incident
    default: ${{ toJSON(matrix) }}

  # scripts/write-manifests writes these inputs from their declarations.
  command:
    description: "The command to guard, as in a run step"
  digest:
    description: "Run the built-in news pipeline from this YAML file, instead of a command"
  shell:
    description: "bash, sh, python, node, pwsh, powershell, cmd, or a template with {0} for the script (default: bash)"
  working_directory:
    description: "Where the command runs, and where digest and expect_files start from"
  model:
    description: "Replaces the model that the command asks for"
  fallback_models:
    description: "Models to try next, in order; provider:model names another provider, and auto or an empty value picks models that cost no more"
    default: (left out)
  providers:
    description: "Your own chat-completions servers for the chain, each as name=URL"
  fallback_command:
    description: "Delivers something plainer when the command could not"
  expect_files:
    description: "Files, as globs, that this run must write and must not leave empty"
  min_answered:
    description: "Share of requests, such as 80%, that must be answered for the command to count as delivered"
  timeout_minutes:
    description: "Stop the command and report after this long; by default just inside the job's limit"
  max_attempts:
    description: "Times to run a failing command, if it is safe to repeat (default: 1)"
  retry_wait_seconds:
    description: "Pause between those attempts (default: 10)"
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
  remaining_command:
    description: "A command that prints the percent of quota left"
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
  log_lines:
    description: "Last lines of output to quote in the issue; by default 20 in a private repository if the step's secrets are known, else 0"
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
  repo:
    description: "For watch. Repositories to watch, each as OWNER/NAME; by default this one"
  grace:
    description: "For watch. How late a scheduled run may be; by default learned from each workflow's past runs"
  keepalive:
    description: "For watch. Enable schedules that GitHub has turned off, or soon will, for inactivity (default: false)"
  catch_up:
    description: "For watch. Start a guarded workflow once for a slot that was missed or deferred (default: false)"
  workflows:
    description: "For doctor. Workflow files, folders or globs to audit; by default all of the repository's"
  at:
    description: "For doctor. Audit as of this time instead of now"
  drift:
    description: "For doctor. How late runs start; by default measured from the run history, else 3h"
  # The end of what scripts/write-manifests writes.

outputs:
  outcome:
    description: ok, degraded, deferred, skipped or failed
    value: ${{ steps.guard.outputs.outcome }}
  cause:
    description: "Why: an error's class, or exit, timeout, cancelled, missing_output, notice, run_cap, request_cap, drift, missed, idle, unguarded, usage, settings or panic"
    value: ${{ steps.guard.outputs.cause }}
  delivered:
    description: "true if the command or fallback_command delivered"
    value: ${{ steps.guard.outputs.delivered }}
  exit_code:
    description: The command's exit code, if it has one
    value: ${{ steps.guard.outputs.exit_code }}
  total_attempts:
    description: Times that the command was started
    value: ${{ steps.guard.outputs.total_attempts }}
  models_used:
    description: The models that answered
    value: ${{ steps.guard.outputs.models_used }}
  requests:
    description: Model requests that the command made
    value: ${{ steps.guard.outputs.requests }}
  unanswered:
    description: Requests that no model answered
    value: ${{ steps.guard.outputs.unanswered }}
  replayed:
    description: Requests answered from the answers kept by an earlier run
    value: ${{ steps.guard.outputs.replayed }}
  input_tokens:
    description: Tokens that the models read, where the providers say
    value: ${{ steps.guard.outputs.input_tokens }}
  output_tokens:
    description: Tokens that the models wrote, reasoning included
    value: ${{ steps.guard.outputs.output_tokens }}
  concurrency:
    description: Requests allowed in flight, if there was a cap
    value: ${{ steps.guard.outputs.concurrency }}
  slot:
    description: The time that this run was meant for
    value: ${{ steps.guard.outputs.slot }}
  drift_seconds:
    description: From the slot to the run's creation
    value: ${{ steps.guard.outputs.drift_seconds }}
  missed_slots:
    description: Slots with no run since the previous scheduled run
    value: ${{ steps.guard.outputs.missed_slots }}
  quota_day:
    description: The quota day that the run counts towards
    value: ${{ steps.guard.outputs.quota_day }}
  crossed_reset:
    description: "true if the slot and the run's creation fall in different quota days"
    value: ${{ steps.guard.outputs.crossed_reset }}
  next_reset:
    description: When the quota day ends
    value: ${{ steps.guard.outputs.next_reset }}
  issue_url:
    description: The incident issue, if there is one
    value: ${{ steps.guard.outputs.issue_url }}
  command_outputs:
    description: What the command wrote to GITHUB_OUTPUT, as a JSON object
    value: ${{ steps.guard.outputs.command_outputs }}

# State is optional: only the step `guard` can fail. Comparisons in expressions ignore letter case.
runs:
  using: composite
  steps:
    - id: state
      name: Locate the state
      if: ${{ !contains(inputs.mode, 'doctor') }}
      continue-on-error: true
      shell: bash
      run: |
        "$BASH" "$GITHUB_ACTION_PATH/dist/launch" locate ||
          echo "::warning title=quota-guard::State is not kept for the next run, as its folder could not be found."
      env:
        # A name of its own keeps watch out of the folder of a guarded step in the same job.
        QUOTA_GUARD_INPUT_NAME: >-
          ${{ contains(inputs.mode, 'watch')
          && format('mode watch: {0} / {1} {2} {3}', github.workflow, github.job, inputs.matrix, inputs.name)
          || inputs.name }}
        QUOTA_GUARD_INPUT_STATE_DIR: ${{ inputs.state_dir }}
        QUOTA_GUARD_MATRIX: ${{ inputs.matrix }}
        # A run that has to wait for its slot does so here, so that the state is restored after the wait.
        QUOTA_GUARD_INPUT_BACKUP_CRONS: ${{ inputs.backup_crons }}
        QUOTA_GUARD_INPUT_EARLY_CRONS: ${{ inputs.early_crons }}
        # These find the job that called a reusable workflow.
        QUOTA_GUARD_INPUT_TOKEN: ${{ inputs.token }}
        QUOTA_GUARD_JOB_ID: ${{ job.check_run_id }}
        QUOTA_GUARD_JOB_WORKFLOW_REF: ${{ job.workflow_ref }}

    - name: Restore the repository's quota ledger
      if: ${{ steps.state.outputs.save_id && !contains(inputs.mode, 'watch') }}
      continue-on-error: true
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.state.outputs.shared_path }}
        key: quota-guard-shared-${{ steps.state.outputs.save_id }}
        restore-keys: |
          quota-guard-shared-
          quota-guard-first-shared-

    - name: Restore this job's state
      if: ${{ steps.state.outputs.save_id && steps.state.outputs.in_use != 'true' }}
      continue-on-error: true
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.state.outputs.job_path }}
        key: quota-guard-job-${{ steps.state.outputs.job_id }}-${{ steps.state.outputs.sibling_prefix }}${{ steps.state.outputs.save_id }}
        # A job with no entry of its own starts from the latest of its name.
        restore-keys: |
          quota-guard-job-${{ steps.state.outputs.job_id }}-${{ steps.state.outputs.sibling_prefix }}
          quota-guard-first-job-${{ steps.state.outputs.job_id }}-${{ steps.state.outputs.sibling_prefix }}
          quota-guard-job-${{ steps.state.outputs.job_id }}-
          quota-guard-first-job-${{ steps.state.outputs.job_id }}-

    # A restore that fails looks just like one that finds nothing, and the next run takes the newest entry. So a run
    # that starts with nothing saves under a `first` key. That ranks below the others, and can be written only once.
    - id: restored
      name: See what was restored
      if: ${{ steps.state.outputs.save_id }}
      continue-on-error: true
      shell: bash
      run: |
        if [[ -d "$FOLDER/shared" ]]; then echo shared=true; fi >> "$GITHUB_OUTPUT"
        if [[ -d "$FOLDER/jobs/$JOB" ]]; then echo job=true; fi >> "$GITHUB_OUTPUT"
      env:
        FOLDER: ${{ steps.state.outputs.folder }}
        JOB: ${{ steps.state.outputs.job_id }}

    # No `if`: a step whose condition outlives a cancel is sent no signal.
    - id: guard
      name: quota-guard
      shell: bash
      run: |
        echo "process=$$" >> "$GITHUB_OUTPUT"
        exec "$BASH" "$GITHUB_ACTION_PATH/dist/launch"
      env:
        QUOTA_GUARD_INPUT_MODE: ${{ inputs.mode }}
        # scripts/write-manifests writes these variables from their declarations.
        QUOTA_GUARD_INPUT_COMMAND: ${{ inputs.command }}
        QUOTA_GUARD_INPUT_DIGEST: ${{ inputs.digest }}
        QUOTA_GUARD_INPUT_SHELL: ${{ inputs.shell }}
        QUOTA_GUARD_INPUT_WORKING_DIRECTORY: ${{ inputs.working_directory }}
        QUOTA_GUARD_INPUT_MODEL: ${{ inputs.model }}
        QUOTA_GUARD_INPUT_FALLBACK_MODELS: ${{ inputs.fallback_models }}
        QUOTA_GUARD_INPUT_PROVIDERS: ${{ inputs.providers }}
        QUOTA_GUARD_INPUT_FALLBACK_COMMAND: ${{ inputs.fallback_command }}
        QUOTA_GUARD_INPUT_EXPECT_FILES: ${{ inputs.expect_files }}
        QUOTA_GUARD_INPUT_MIN_ANSWERED: ${{ inputs.min_answered }}
        QUOTA_GUARD_INPUT_TIMEOUT_MINUTES: ${{ inputs.timeout_minutes }}
        QUOTA_GUARD_INPUT_MAX_ATTEMPTS: ${{ inputs.max_attempts }}
        QUOTA_GUARD_INPUT_RETRY_WAIT_SECONDS: ${{ inputs.retry_wait_seconds }}
        QUOTA_GUARD_INPUT_OVERLOAD_WAITS: ${{ inputs.overload_waits }}
        QUOTA_GUARD_INPUT_MAX_WAIT: ${{ inputs.max_wait }}
        QUOTA_GUARD_INPUT_REQUEST_TIMEOUT: ${{ inputs.request_timeout }}
        QUOTA_GUARD_INPUT_ON_BLOCKED: ${{ inputs.on_blocked }}
        QUOTA_GUARD_INPUT_CONCURRENCY: ${{ inputs.concurrency }}
        QUOTA_GUARD_INPUT_REMAINING_PCT: ${{ inputs.remaining_pct }}
        QUOTA_GUARD_INPUT_REMAINING_COMMAND: ${{ inputs.remaining_command }}
        QUOTA_GUARD_INPUT_DAILY_LIMIT: ${{ inputs.daily_limit }}
        QUOTA_GUARD_INPUT_MINUTE_LIMIT: ${{ inputs.minute_limit }}
        QUOTA_GUARD_INPUT_PROJECT: ${{ inputs.project }}
        QUOTA_GUARD_INPUT_ON_EXHAUSTED: ${{ inputs.on_exhausted }}
        QUOTA_GUARD_INPUT_RESUME_FOR: ${{ inputs.resume_for }}
        QUOTA_GUARD_INPUT_RESUME_SECRET: ${{ inputs.resume_secret }}
        QUOTA_GUARD_INPUT_MAX_RUNS_PER_DAY: ${{ inputs.max_runs_per_day }}
        QUOTA_GUARD_INPUT_MAX_REQUESTS: ${{ inputs.max_requests }}
        QUOTA_GUARD_INPUT_WAIT_FOR_RESET: ${{ inputs.wait_for_reset }}
        QUOTA_GUARD_INPUT_BACKUP_CRONS: ${{ inputs.backup_crons }}
        QUOTA_GUARD_INPUT_EARLY_CRONS: ${{ inputs.early_crons }}
        QUOTA_GUARD_INPUT_REPEATABLE: ${{ inputs.repeatable }}
        QUOTA_GUARD_INPUT_MAX_DRIFT: ${{ inputs.max_drift }}
        QUOTA_GUARD_INPUT_LOG_LINES: ${{ inputs.log_lines }}
        QUOTA_GUARD_INPUT_FAIL_ON: ${{ inputs.fail_on }}
        QUOTA_GUARD_INPUT_NAME: ${{ inputs.name }}
        QUOTA_GUARD_INPUT_GATEWAY: ${{ inputs.gateway }}
        QUOTA_GUARD_INPUT_INTERCEPT: ${{ inputs.intercept }}
        QUOTA_GUARD_INPUT_REPORT: ${{ inputs.report }}
        QUOTA_GUARD_INPUT_TOKEN: ${{ inputs.token }}
        QUOTA_GUARD_INPUT_NOTIFY: ${{ inputs.notify }}
        QUOTA_GUARD_INPUT_HEARTBEAT: ${{ inputs.heartbeat }}
        QUOTA_GUARD_INPUT_ISSUE: ${{ inputs.issue }}
        QUOTA_GUARD_INPUT_LABELS: ${{ inputs.labels }}
        QUOTA_GUARD_INPUT_ASSIGNEES: ${{ inputs.assignees }}
        QUOTA_GUARD_INPUT_ALERT_AFTER: ${{ inputs.alert_after }}
        QUOTA_GUARD_INPUT_TIMEZONE: ${{ inputs.timezone }}
        QUOTA_GUARD_INPUT_LANGUAGE: ${{ inputs.language }}
        QUOTA_GUARD_INPUT_REPO: ${{ inputs.repo }}
        QUOTA_GUARD_INPUT_GRACE: ${{ inputs.grace }}
        QUOTA_GUARD_INPUT_KEEPALIVE: ${{ inputs.keepalive }}
        QUOTA_GUARD_INPUT_CATCH_UP: ${{ inputs.catch_up }}
        QUOTA_GUARD_INPUT_WORKFLOWS: ${{ inputs.workflows }}
        QUOTA_GUARD_INPUT_AT: ${{ inputs.at }}
        QUOTA_GUARD_INPUT_DRIFT: ${{ inputs.drift }}
        # The end of what scripts/write-manifests writes.
        # watch writes straight into its folder, so it is given the one that is cached.
        QUOTA_GUARD_INPUT_STATE_DIR: >-
          ${{ steps.state.outputs.save_id && contains(inputs.mode, 'watch')
          && format('{0}/jobs/{1}', steps.state.outputs.folder, steps.state.outputs.job_id)
          || steps.state.outputs.folder || inputs.state_dir }}
        QUOTA_GUARD_MATRIX: ${{ inputs.matrix }}
        QUOTA_GUARD_CALLER: ${{ steps.state.outputs.caller }}
        QUOTA_GUARD_HAS_WAITED: ${{ steps.state.outputs.has_waited }}
        QUOTA_GUARD_STEP_NUMBER: ${{ steps.state.outputs.step_number }}
        QUOTA_GUARD_ACTION_FOLDER: ${{ github.action_path }}

    # In a `container:` job the runner's signals stop at `docker exec`, and the guard is still running here.
    - id: cancel
      name: Pass on a cancel
      if: ${{ always() && steps.guard.outputs.process && steps.guard.outcome != 'success' }}
      continue-on-error: true
      shell: bash
      run: |
        kill -INT "$GUARD" 2>/dev/null || exit 0
        while kill -0 "$GUARD" 2>/dev/null && ((SECONDS < 15)); do sleep 0.2; done
      env:
        GUARD: ${{ steps.guard.outputs.process }}

    # Some cache servers other than GitHub's let a key be written twice.
    - id: unread
      name: Look for state that was not restored
      if: ${{ always() && steps.state.outputs.save_id && steps.guard.outcome != 'skipped' && !steps.restored.outputs.job }}
      continue-on-error: true
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.state.outputs.job_path }}
        key: quota-guard-first-job-${{ steps.state.outputs.job_id }}-${{ steps.state.outputs.sibling_prefix }}0
        restore-keys: quota-guard-first-job-${{ steps.state.outputs.job_id }}-${{ steps.state.outputs.sibling_prefix }}0
        lookup-only: true

    - name: Save this job's state
      if: ${{ always() && steps.state.outputs.save_id && steps.guard.outcome != 'skipped' && !steps.unread.outputs.cache-matched-key }}
      continue-on-error: true
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.state.outputs.job_path }}
        key: >-
          ${{ steps.restored.outputs.job
          && format('quota-guard-job-{0}-{1}{2}', steps.state.outputs.job_id, steps.state.outputs.sibling_prefix, steps.state.outputs.save_id)
          || format('quota-guard-first-job-{0}-{1}0', steps.state.outputs.job_id, steps.state.outputs.sibling_prefix) }}

    - name: Save the repository's quota ledger
      if: ${{ always() && steps.state.outputs.save_id && steps.guard.outcome != 'skipped' && !contains(inputs.mode, 'watch') }}
      continue-on-error: true
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.state.outputs.shared_path }}
        key: >-
          ${{ steps.restored.outputs.shared
          && format('quota-guard-shared-{0}', steps.state.outputs.save_id)
          || 'quota-guard-first-shared-0' }}

    # An artifact outlives the cache. The guard names one only for a job that needs it, and a re-run replaces it.
    - name: Keep this job's record in an artifact
      if: ${{ always() && steps.guard.outputs.quota_guard_artifact }}
      continue-on-error: true
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.guard.outputs.quota_guard_artifact }}
        path: ${{ steps.guard.outputs.quota_guard_artifact_path }}
        retention-days: ${{ steps.guard.outputs.quota_guard_artifact_days }}
        overwrite: true
