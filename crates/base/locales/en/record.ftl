## A few words for a title

headline-skipped = already delivered
headline-no-request = no model request seen
headline-well = all is well
headline-quota-low = quota nearly spent
headline-exit = command failed
headline-named-step = step "{ $step }" failed
headline-step = a step failed
headline-timeout = timed out
headline-cancelled = cancelled
headline-missing-output = expected output missing
headline-notice = delivered with notices
headline-run-cap = day's run cap reached
headline-request-cap = request cap reached
headline-settings = bad settings
headline-panic = quota-guard crashed
headline-overloaded = model overloaded
headline-rate-limited = rate limited
headline-ambiguous-429 = over a usage limit
headline-daily-quota = daily quota spent
headline-zero-quota = no quota for a model
headline-model-gone = model not found
headline-billing = billing problem
headline-auth = API key refused
headline-region = region not served
headline-bad-parameter = setting rejected
headline-too-large = request too large
headline-empty = empty answer
headline-truncated = answer cut short
headline-malformed = unusable answer
headline-blocked = blocked by a safety filter
headline-other = request refused

## What came of a run. $scope is job or command.

result-deferred = Nothing was delivered.
result-failed = The run failed.
# This and the next two are clauses with no full stop. Each becomes the $done of another message.
result-delivered = Delivered
result-no-request-seen =
    { $scope ->
        [job] The job's steps succeeded with no model request seen
       *[command] The command exited 0 with no model request seen
    }
result-no-answer-seen =
    { $scope ->
        [job] The job's steps succeeded with no answer seen
       *[command] The command exited 0 with no answer seen
    }
result-alert-setting-left-out = { $done }, but a setting for alerts was left out.
result-chain-needs-fix = { $done }, but the model chain needs a fix.
result-left-notices = { $done }, and left notices.
result-only-fallback = Only the fallback command delivered.
result-plain-edition = A plain edition was delivered, but no request got an answer ({ $unanswered } unanswered).
result-no-answer =
    { $scope ->
        [job] The job's steps succeeded, but no request got an answer ({ $unanswered } unanswered).
       *[command] The command exited 0, but no request got an answer ({ $unanswered } unanswered).
    }
result-some-unanswered =
    { $count ->
        [one] Delivered, with 1 request unanswered.
       *[other] Delivered, with { $count } requests unanswered.
    }
result-printed-error =
    { $scope ->
        [job] The job's steps succeeded, but one printed a model's error.
       *[command] The command exited 0, but printed a model's error.
    }
result-not-in-full = Delivered, but not in full.
result-short-of-answers =
    { $all ->
        [one] { $answered } of 1 request got an answer, and min_answered is { $least }%.
       *[other] { $answered } of { $all } requests got an answer, and min_answered is { $least }%.
    }
result-answered-by = Answered by { $models }.
result-partly-answered-by = Some requests were answered, by { $models }.

## Why

why-bad-settings =
    { $scope ->
        [job] Nothing was guarded.
       *[command] Nothing was run.
    }
why-panic = quota-guard itself crashed: { $message }.
why-panic-in-gateway = the gateway failed on a request
why-ended-early = it was ended before the command was
why-run-cap =
    { $count ->
        [one] This quota day has had its 1 run.
       *[other] This quota day has had its { $count } runs.
    }
why-quota-low =
    { $scope ->
        [job] { $percent }% of the quota is left, so proceed was false.
       *[command] { $percent }% of the quota is left, so the command was not started.
    }
why-stopped-waiting = The command stopped waiting before the model had answered.
why-request-cap = The run has sent all that max_requests allows.
why-missing-output =
    { $scope ->
        [job] The job's steps succeeded without writing { $files }.
       *[command] The command exited 0 without writing { $files }.
    }
why-own-error = The command exited with code { $code }, on an error of its own after the model's refusal.

## How something stopped. $subject is one of the first three messages.

exit-of-command = The command
exit-of-job = The job
exit-of-fallback = The fallback command
exit-code = { $subject } exited with code { $code }.
exit-killed = { $subject } was killed by signal 9, often a sign that memory ran out.
exit-signal = { $subject } was killed by signal { $signal }.
exit-timed-out = { $subject } was stopped at its time limit of { $limit }.
exit-job-timed-out = The job was stopped at its time limit.
exit-cancelled = { $subject } was cancelled, by a person, a newer run or the job's own timeout.
exit-not-started = { $subject } could not be started ({ $reason }).
exit-output-lost = { $subject } printed output that could not be written ({ $reason }).
exit-named-step = { $subject } failed at the step "{ $step }".
exit-step = { $subject } failed at one of its steps.

## What to do

todo-also = Also: { $advice }
todo-figure-is-low = Runs are deferred until the figure for the quota left is 10% or more. To run with less, set `on_exhausted: run`.
todo-hung-up = Give the command's requests a longer timeout: it hung up while the guard was still trying for an answer.
todo-longer-timeout = Give the command's requests a longer timeout.
todo-read-log = Read the end of the run's log, fix the command and rerun.
todo-pipefail = The likely cause is `pipefail`, which `command` sets and a plain run step does not. With it a pipeline fails when any part does, as when head stops reading or grep finds nothing. If that is no fault here, write `shell: bash -e {"{0}"}`.
todo-run-cap = Wait until { $next_day }, or raise max_runs_per_day.
todo-timeout =
    { $scope ->
        [job] See in the run's log where it stalled, or raise the job's timeout-minutes.
       *[command] See in the run's log where it stalled, or raise timeout_minutes.
    }
todo-cancelled =
    { $scope ->
        [job] Rerun it if the work is still wanted.
       *[command] Rerun it if the work is still wanted. If the job timed out, set timeout_minutes below the job's limit.
    }
todo-missing-output = See in the run's log why nothing was written, and check the paths in expect_files.
todo-step = Read that step's log, fix what it names, and rerun the job.
todo-notice = Read the notices, and fix what they name.
todo-request-cap = Let the next run go on with the work, or raise max_requests.
todo-settings = Correct the named input in the workflow, or the variable that fills it, and rerun.
todo-panic = This is a bug: please report it, with this text, in quota-guard's issue tracker. Then rerun.
todo-if-day-is-spent = If the day's quota is spent, a rerun can first succeed at { $back }.
# In this and the next two, $run is delivered or undelivered. They must read true whether or not action is needed.
todo-change-model =
    { $run ->
        [delivered] To have every request answered while that quota is spent, change the model in the command itself.
       *[undelivered] To deliver before the quota is back, change the model in the command itself, and rerun.
    }
todo-add-model =
    { $run ->
        [delivered] To have every request answered while that quota is spent, add another model to fallback_models.
       *[undelivered] To deliver before the quota is back, add another model to fallback_models, and rerun.
    }
todo-name-model =
    { $run ->
        [delivered] To have every request answered while that quota is spent, name another model in fallback_models.
       *[undelivered] To deliver before the quota is back, name another model in fallback_models, and rerun.
    }
todo-kind-keeps-model = Requests of its kind keep their model, so fallback_models cannot help it.
todo-not-through-guard = Its requests do not go through the guard, so fallback_models cannot help it.
todo-same-models = With the same models, a rerun can first succeed at { $back }.
todo-back-unknown = The error does not say when the quota is back; the provider's console may.
todo-more-keys = More keys in one project add nothing: they share its quota.

## Notes and warnings

note-fallback-wrote-nothing = The fallback command left expected files unwritten.
note-not-written = Not written: { $files }.
note-replayed =
    { $count ->
        [one] 1 answer came from unfinished earlier work, at no cost.
       *[other] { $count } answers came from unfinished earlier work, at no cost.
    }
note-kept-for-rerun =
    { $count ->
        [one] Kept for a manual rerun: 1 answer.
       *[other] Kept for a manual rerun: { $count } answers.
    }
note-kept-for-next-run =
    { $count ->
        [one] Kept for the next run: 1 answer.
       *[other] Kept for the next run: { $count } answers.
    }
note-spenders = Today's quota of { $model } went to: { $jobs }. max_requests caps what one run of a job takes.
note-spender =
    { $count ->
        [one] { $job } (1 request)
       *[other] { $job } ({ $count } requests)
    }
note-spender-unnamed = others
note-spender-own = this job
note-more-spenders = { $jobs }, and more
note-no-longer-reached = no model request reached the guard, although some did in earlier runs. { $advice }
note-never-reached = no model request reached the guard, so nothing could fall back. { $advice }
note-no-progress =
    resume made no progress: { $count ->
        [one] 1 kept answer
       *[other] { $count } kept answers
    } from earlier runs went unused. An answer serves only an identical request with the same key, and one from a live search only its own slot. Unless the script remembers what it has done, take the date or whatever else changes out of its prompts, or keep that in QUOTA_GUARD_STATE
note-answers-expire = answers are kept for { $length }, too short for this work to finish; raise resume_for or max_requests

## The page of a run: its issue and its job summary. These are Markdown, in which bold text must end before a space.

page-title = { $name }: { $outcome }
page-what-to-do = **What to do:** { $step }
page-manual = [The manual explains `{ $cause }`]({ $url }).
page-notices = Notices
page-models = Models
page-notes = Notes
page-warnings = Warnings
page-output = Last lines of output
page-error = The error
page-error-from = The error ({ $source })
page-issue = The incident issue
page-more = …and { $count } more, in the JSON report.
page-rerun = Rerun
page-run-log = [This run's log]({ $url }).
page-rerun-on-page = Press **Run workflow** on [the workflow's page]({ $page }), or run { $command }. The workflow needs the `workflow_dispatch` trigger.
page-rerun-in-tab = Press **Run workflow** on the workflow's page in the Actions tab. The workflow needs the `workflow_dispatch` trigger.

## The table of models

tally-columns = | Model | Sent | Result |
tally-separator = {"; "}
tally-answered = { $count } answered
tally-answered-and-cut = { $count } answered ({ $cut } cut short)
tally-not-asked = not asked
tally-other-models = other models
tally-skipped = skipped: { $reason }
tally-referred = referred elsewhere, so the answer was not seen
tally-rested = rested, since it kept refusing requests that other models answered
tally-setting-lowered = sent with { $setting } lowered to { $ceiling }
tally-setting-renamed = sent with { $setting } renamed to { $name }
tally-setting-dropped = sent without { $setting }
tally-setting-set = sent with { $setting } set to { $value }
tally-responses-api = sent through the Responses API
tally-schema-in-prompt = sent with the schema in the prompt
tally-json-in-prompt = sent with the demand for JSON in the prompt
tally-tool-in-prompt = sent with the demand for a tool call in the prompt
tally-cut-at-stop = sent without { $setting }, and cut at the stop sequence
tally-placeholder = sent with a placeholder for { $setting }
tally-dropped-from-messages = sent without { $setting } in its messages

## The table of a job's latest runs

history-title = The last { $count } runs
history-started = Started (UTC)
history-outcome = Outcome
history-requests = Requests
history-tokens = Tokens
history-models = Answered by
history-by-hand = { $started }, by hand
history-unanswered = { $count } unanswered
history-cut = { $count } cut
history-tokens-used = { $input } in, { $output } out

## What only a job's earlier runs show to be wrong: for each a title, a sentence, and what to do

anomaly-idle-title = no longer calls a model
anomaly-idle =
    { $runs ->
        [one] That makes 1 run in a row, which is unlike this job.
       *[other] That makes { $runs } runs in a row, which is unlike this job.
    }
anomaly-idle-step = Check that the job's input still arrives, and that its calls still reach the guard.
anomaly-unguarded-title = not guarded
anomaly-unguarded = The guard has seen none in the job's first { $runs } runs, so no fallback can work.
anomaly-unguarded-step = The run's log names the hosts that were called instead.
anomaly-repeats-title = one request repeated
anomaly-repeats = The command sent one and the same request { $times } times.
anomaly-repeats-step = Look for a loop or a retry in the command that never ends.
anomaly-usage-title = far more use than usual
anomaly-requests = The run made { $now } requests, where { $usual } is usual.
anomaly-tokens = The run used { $now } tokens, where { $usual } is usual.
anomaly-usage-step = Check the job's input, and look for a loop.
anomaly-cuts-title = answers cut short
anomaly-cuts =
    { $answers ->
        [one] 1 answer stopped short of the end, which is new for this job.
       *[other] { $answers } answers stopped short of the end, which is new for this job.
    }
anomaly-cuts-step = Allow more output tokens or less thinking. If the limit is meant, close this issue.
anomaly-silent-title = first model not answering
anomaly-silent = { $model } has not answered for { $length } ({ $class }), so a fallback does its work.
anomaly-silent-step = Find out why in the table of models, or make the model that answers the first.
anomaly-unusable-title = a fallback cannot work
anomaly-missed-title = scheduled run missed
anomaly-missed =
    { $count ->
        [one] Before this run, 1 slot went undelivered: { $slots }.
       *[other] Before this run, { $count } slots went undelivered: { $slots }.
    }
anomaly-missed-many = Before this run, { $count } slots went undelivered, the latest of them: { $slots }.
anomaly-missed-step = GitHub drops scheduled runs now and then. With backup_crons, a later run makes up for one.
anomaly-few-slots-title = most scheduled runs missed
anomaly-few-slots = GitHub started a run for { $ran } of the last { $slots } slots, where { $usual }% is expected.
anomaly-few-slots-step = Move the cron off the busy minutes (quota-guard doctor suggests one), or start the job from outside GitHub.

## The steps of a guarded job

outline-named-step-failed = The step "{ $step }" failed, and the job went on.
outline-step-failed = A step failed, and the job went on.
outline-no-stand-in = the guard has no stand-in for { $program }, so it does not guard these steps: { $steps }. Give any that calls a model `shell: { $shell }`
outline-shell-came-first = another { $program } came first on PATH, so the guard missed { $count } of these steps: { $steps }. Give any that calls a model `shell: { $shell }`
