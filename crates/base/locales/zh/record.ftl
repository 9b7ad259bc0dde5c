## A few words for a title

headline-skipped = 已交付过
headline-no-request = 未发现模型请求
headline-well = 一切正常
headline-quota-low = 配额即将用完
headline-exit = 命令执行失败
headline-named-step = 步骤“{ $step }”失败
headline-step = 有步骤失败
headline-timeout = 运行超时
headline-cancelled = 运行被取消
headline-missing-output = 缺少预期的输出
headline-notice = 已交付，但有提示
headline-run-cap = 已达当日运行次数上限
headline-request-cap = 已达请求数上限
headline-settings = 设置有误
headline-panic = quota-guard 崩溃
headline-overloaded = 模型过载
headline-rate-limited = 触发速率限制
headline-ambiguous-429 = 超出用量限制
headline-daily-quota = 每日配额已用完
headline-zero-quota = 模型没有配额
headline-model-gone = 找不到模型
headline-billing = 账单问题
headline-auth = API 密钥被拒绝
headline-region = 所在地区不受支持
headline-bad-parameter = 参数被拒绝
headline-too-large = 请求过大
headline-empty = 回复为空
headline-truncated = 回复被截断
headline-malformed = 回复无法使用
headline-blocked = 被安全过滤器拦截
headline-other = 请求被拒绝

## What came of a run. $scope is job or command.

result-deferred = 本次没有交付任何内容。
result-failed = 本次运行失败。
# This and the next two are clauses with no full stop. Each becomes the $done of another message.
result-delivered = 已交付
result-no-request-seen =
    { $scope ->
        [job] 作业的各步骤均已成功，其间未发现模型请求
       *[command] 命令正常退出，其间未发现模型请求
    }
result-no-answer-seen =
    { $scope ->
        [job] 作业的各步骤均已成功，其间未发现模型的回复
       *[command] 命令正常退出，其间未发现模型的回复
    }
result-alert-setting-left-out = { $done }，但有一项告警设置被忽略。
result-chain-needs-fix = { $done }，但候选模型需要调整。
result-left-notices = { $done }，并留下了提示。
result-only-fallback = 仅由备用命令完成了交付。
result-plain-edition = 所有请求都没有得到回复（共 { $unanswered } 个），因此交付了简易版。
result-no-answer =
    { $scope ->
        [job] 作业的各步骤均已成功，但所有请求都没有得到回复（共 { $unanswered } 个）。
       *[command] 命令正常退出，但所有请求都没有得到回复（共 { $unanswered } 个）。
    }
result-some-unanswered = 已交付，但有 { $count } 个请求没有得到回复。
result-printed-error =
    { $scope ->
        [job] 作业的各步骤均已成功，但其中一个输出了模型的错误。
       *[command] 命令正常退出，但输出了模型的错误。
    }
result-not-in-full = 已交付，但不完整。
result-short-of-answers = { $all } 个请求中有 { $answered } 个得到回复，未达到 min_answered 要求的 { $least }%。
result-answered-by = 回复来自 { $models }。
result-partly-answered-by = 部分请求得到了 { $models } 的回复。

## Why

why-bad-settings =
    { $scope ->
        [job] 作业未受到保护。
       *[command] 命令没有执行。
    }
why-panic = quota-guard 自身崩溃了：{ $message }。
why-panic-in-gateway = 网关在处理请求时出错
why-ended-early = 它在命令结束之前就被终止
why-run-cap = 本配额日的运行次数已达上限（{ $count } 次）。
why-quota-low =
    { $scope ->
        [job] 配额仅剩 { $percent }%，因此 proceed 为 false。
       *[command] 配额仅剩 { $percent }%，因此没有启动命令。
    }
why-stopped-waiting = 模型尚未回复，命令就停止了等待。
why-request-cap = 本次运行的请求数已达 max_requests 的上限。
why-missing-output =
    { $scope ->
        [job] 作业的各步骤均已成功，但没有生成 { $files }。
       *[command] 命令正常退出，但没有生成 { $files }。
    }
why-own-error = 被模型拒绝之后，命令因自身的错误而退出，退出码为 { $code }。

## How something stopped. $subject is one of the first three messages.

exit-of-command = 命令
exit-of-job = 作业
exit-of-fallback = 备用命令
exit-code = { $subject }已退出，退出码为 { $code }。
exit-killed = { $subject }被信号 9 终止，这通常说明内存不足。
exit-signal = { $subject }被信号 { $signal } 终止。
exit-timed-out = { $subject }达到 { $limit }的时限，已被停止。
exit-job-timed-out = 作业达到时限，已被停止。
exit-cancelled = { $subject }被取消，原因可能是手动取消、有更新的运行，或作业自身超时。
exit-not-started = { $subject }无法启动（{ $reason }）。
exit-output-lost = { $subject }的输出无法写入（{ $reason }）。
exit-named-step = { $subject }在步骤“{ $step }”失败。
exit-step = { $subject }在某个步骤失败。

## What to do

todo-also = 另外，{ $advice }
todo-figure-is-low = 剩余配额达到 10% 之前，运行都会被推迟。若要在配额更少时照常运行，请设置 `on_exhausted: run`。
todo-hung-up = 请延长命令中请求的超时时间：quota-guard 还在尝试获取回复时，命令就断开了连接。
todo-longer-timeout = 请延长命令中请求的超时时间。
todo-read-log = 请查看运行日志的末尾，修复命令后重新运行。
todo-pipefail = 原因很可能是 `pipefail`：`command` 会启用它，普通的 run 步骤则不会。启用后，管道中任何一环失败（例如 head 停止读取，或 grep 没有找到内容）都会使整条管道失败。如果这在此处不算错误，请设置 `shell: bash -e {"{0}"}`。
todo-run-cap = 请等到 { $next_day }，或调高 max_runs_per_day。
todo-timeout =
    { $scope ->
        [job] 请在运行日志中查看卡在了哪里，或调高作业的 timeout-minutes。
       *[command] 请在运行日志中查看卡在了哪里，或调高 timeout_minutes。
    }
todo-cancelled =
    { $scope ->
        [job] 如果仍需要这次的结果，请重新运行。
       *[command] 如果仍需要这次的结果，请重新运行。如果是作业超时，请将 timeout_minutes 设得比作业的时限短。
    }
todo-missing-output = 请在运行日志中查看没有生成文件的原因，并检查 expect_files 中的路径。
todo-step = 请查看该步骤的日志，修复其中指出的问题，然后重新运行作业。
todo-notice = 请阅读提示，并修复其中指出的问题。
todo-request-cap = 可以让下次运行接着完成，或调高 max_requests。
todo-settings = 请修正工作流中的该输入项（或为它提供值的变量），然后重新运行。
todo-panic = 这是 quota-guard 的缺陷，请附上这段文字到 quota-guard 的 Issue 中反馈，然后重新运行。
todo-if-day-is-spent = 如果是当日配额已用完，最早要到 { $back }重新运行才能成功。
# In this and the next two, $run is delivered or undelivered. They must read true whether or not action is needed.
todo-change-model =
    { $run ->
        [delivered] 若要在配额用完期间让每个请求都得到回复，请直接在命令中更换模型。
       *[undelivered] 若要在配额恢复之前交付，请直接在命令中更换模型，然后重新运行。
    }
todo-add-model =
    { $run ->
        [delivered] 若要在配额用完期间让每个请求都得到回复，请在 fallback_models 中再添加一个模型。
       *[undelivered] 若要在配额恢复之前交付，请在 fallback_models 中再添加一个模型，然后重新运行。
    }
todo-name-model =
    { $run ->
        [delivered] 若要在配额用完期间让每个请求都得到回复，请在 fallback_models 中指定另一个模型。
       *[undelivered] 若要在配额恢复之前交付，请在 fallback_models 中指定另一个模型，然后重新运行。
    }
todo-kind-keeps-model = 这类请求不会切换模型，因此 fallback_models 对它无效。
todo-not-through-guard = 它的请求不经过 quota-guard，因此 fallback_models 对它无效。
todo-same-models = 如果不更换模型，最早要到 { $back }重新运行才能成功。
todo-back-unknown = 错误信息没有说明配额何时恢复，可以到服务商的控制台查看。
todo-more-keys = 同一项目的密钥共用配额，增加密钥没有用。

## Notes and warnings

note-fallback-wrote-nothing = 备用命令没有生成预期的文件。
note-not-written = 未生成的文件：{ $files }。
note-replayed = 有 { $count } 条回复取自之前未完成的运行，没有消耗配额。
note-kept-for-rerun = 已保存 { $count } 条回复，供手动重新运行时使用。
note-kept-for-next-run = 已保存 { $count } 条回复，供下次运行使用。
note-spenders = { $model } 今日配额的去向：{ $jobs }。可以用 max_requests 限制作业单次运行的用量。
note-spender = { $job }（{ $count } 个请求）
note-spender-unnamed = 其他
note-spender-own = 本作业
note-more-spenders = { $jobs }等
note-no-longer-reached = 与之前的运行不同，这次没有任何模型请求到达 quota-guard。{ $advice }
note-never-reached = 没有任何模型请求到达 quota-guard，因此无法切换到备用模型。{ $advice }
note-no-progress = 续跑没有取得进展：之前保存的回复中有 { $count } 条没有用上。回复只能用于密钥相同且内容完全一致的请求，联网搜索得到的回复还仅限同一时段。如果脚本不会记录已完成的工作，请从提示词中去掉日期等会变化的内容，或将其保存在 QUOTA_GUARD_STATE 中。
note-answers-expire = 回复只保存 { $length }，不足以完成这项任务。请调高 resume_for 或 max_requests。

## The page of a run: its issue and its job summary. These are Markdown, in which bold text must end before a space.

page-title =
    { $name }：{ $outcome ->
        [skipped] 跳过
        [ok] 正常
        [degraded] 降级
        [deferred] 推迟
       *[failed] 失败
    }（{ $outcome }）
page-what-to-do = **处理方法：** { $step }
page-manual = 另请参阅[手册中关于 `{ $cause }` 的说明（英文）]({ $url })。
page-notices = 提示
page-models = 模型
page-notes = 备注
page-warnings = 警告
page-output = 最后几行输出
page-error = 错误信息
page-error-from = 错误信息（{ $source }）
page-issue = 本次故障的 Issue
page-more = ……另有 { $count } 条，见 JSON 报告。
page-rerun = 重新运行
page-run-log = 详情见[本次运行的日志]({ $url })。
page-rerun-on-page = 请在[工作流页面]({ $page })点击 **Run workflow**，或执行 { $command }。工作流需要有 `workflow_dispatch` 触发器。
page-rerun-in-tab = 请在 Actions 标签页中打开该工作流，点击 **Run workflow**。工作流需要有 `workflow_dispatch` 触发器。

## The table of models

tally-columns = | 模型 | 发送数 | 结果 |
tally-separator = ；
tally-answered = 回复 { $count } 次
tally-answered-and-cut = 回复 { $count } 次（其中 { $cut } 次被截断）
tally-not-asked = 未调用
tally-other-models = 其他模型
tally-skipped = 已跳过：{ $reason }
tally-referred = 被转到其他地址，因此没有看到回复
tally-rested = 多次拒绝其他模型能回复的请求，已暂停使用
tally-setting-lowered = 将 { $setting } 降至 { $ceiling } 后发送
tally-setting-renamed = 将 { $setting } 改名为 { $name } 后发送
tally-setting-dropped = 去掉 { $setting } 后发送
tally-setting-set = 将 { $setting } 设为 { $value } 后发送
tally-responses-api = 通过 Responses API 发送
tally-schema-in-prompt = 将 schema 写入提示词后发送
tally-json-in-prompt = 将输出 JSON 的要求写入提示词后发送
tally-tool-in-prompt = 将调用工具的要求写入提示词后发送
tally-cut-at-stop = 去掉 { $setting } 后发送，并在停止序列处截断回复
tally-placeholder = 为 { $setting } 填入占位值后发送
tally-dropped-from-messages = 从消息中去掉 { $setting } 后发送

## The table of a job's latest runs

history-title = 最近 { $count } 次运行
history-started = 开始时间（UTC）
history-outcome = 结果
history-requests = 请求数
history-tokens = token 数
history-models = 回复的模型
history-by-hand = { $started }（手动）
history-unanswered = { $count } 个未回复
history-cut = { $count } 个被截断
history-tokens-used = 输入 { $input }，输出 { $output }

## What only a job's earlier runs show to be wrong: for each a title, a sentence, and what to do

anomaly-idle-title = 不再调用模型
anomaly-idle = 这已是连续第 { $runs } 次，与该作业平时的情况不同。
anomaly-idle-step = 请检查作业是否仍能收到输入数据，以及它的调用是否仍经过 quota-guard。
anomaly-unguarded-title = 未受保护
anomaly-unguarded = quota-guard 在该作业的前 { $runs } 次运行中没有发现任何请求，因此备用模型无法生效。
anomaly-unguarded-step = 运行日志中列出了实际访问的主机。
anomaly-repeats-title = 同一请求反复发送
anomaly-repeats = 命令把完全相同的请求发送了 { $times } 次。
anomaly-repeats-step = 请检查命令中是否有停不下来的循环或重试。
anomaly-usage-title = 用量远超平时
anomaly-requests = 本次运行发出了 { $now } 个请求，平时为 { $usual } 个。
anomaly-tokens = 本次运行用了 { $now } 个 token，平时为 { $usual } 个。
anomaly-usage-step = 请检查作业的输入数据，并排查是否有循环。
anomaly-cuts-title = 回复被截断
anomaly-cuts = 有 { $answers } 条回复没有写完就中断了，该作业此前没有出现过这种情况。
anomaly-cuts-step = 请调高输出 token 上限，或减少思考量。如果这个上限是有意设置的，请关闭此 Issue。
anomaly-silent-title = 首选模型没有回复
anomaly-silent = { $model } 已有 { $length }没有回复（{ $class }），目前由备用模型代替。
anomaly-silent-step = 请在模型表格中查看原因，或把能回复的模型设为首选。
anomaly-unusable-title = 有备用模型无法使用
anomaly-missed-title = 定时运行缺失
anomaly-missed = 本次运行之前，有 { $count } 个时段的任务没有交付：{ $slots }。
anomaly-missed-many = 本次运行之前，有 { $count } 个时段的任务没有交付，最近的是：{ $slots }。
anomaly-missed-step = GitHub 偶尔会漏掉定时运行。设置 backup_crons 后，稍后的运行会把它补上。
anomaly-few-slots-title = 多数定时运行缺失
anomaly-few-slots = 最近 { $slots } 个计划时间中，GitHub 只启动了 { $ran } 次运行，而预期比例为 { $usual }%。
anomaly-few-slots-step = 请让 cron 避开繁忙的时刻（`quota-guard doctor` 会给出建议），或从 GitHub 之外触发作业。

## The steps of a guarded job

outline-named-step-failed = 步骤“{ $step }”失败了，但作业继续执行。
outline-step-failed = 有步骤失败了，但作业继续执行。
outline-no-stand-in = quota-guard 无法接管 { $program }，因此以下步骤不受保护：{ $steps }。请为其中调用模型的步骤设置 `shell: { $shell }`。
outline-shell-came-first = PATH 中另一个 { $program } 排在前面，因此以下步骤中有 { $count } 个未受保护：{ $steps }。请为其中调用模型的步骤设置 `shell: { $shell }`。
