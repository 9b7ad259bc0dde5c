## A few words for a title

headline-skipped = 配信済み
headline-no-request = モデルへのリクエストなし
headline-well = 正常
headline-quota-low = クォータ残りわずか
headline-exit = コマンドが失敗
headline-named-step = ステップ「{ $step }」が失敗
headline-step = ステップが失敗
headline-timeout = タイムアウト
headline-cancelled = 実行のキャンセル
headline-missing-output = 出力ファイルなし
headline-notice = 配信済み（お知らせあり）
headline-run-cap = 1日の実行回数が上限に到達
headline-request-cap = リクエスト数が上限に到達
headline-settings = 設定の誤り
headline-panic = quota-guard が異常終了
headline-overloaded = モデルが過負荷
headline-rate-limited = レート制限に到達
headline-ambiguous-429 = 利用上限を超過
headline-daily-quota = 1日のクォータ切れ
headline-zero-quota = モデルのクォータがゼロ
headline-model-gone = モデルが見つかりません
headline-billing = 請求の問題
headline-auth = API キーの認証エラー
headline-region = 提供対象外の地域
headline-bad-parameter = パラメーターのエラー
headline-too-large = リクエストのサイズ超過
headline-empty = 空の応答
headline-truncated = 応答が途中で終了
headline-malformed = 使えない応答
headline-blocked = 安全フィルターによるブロック
headline-other = リクエストの拒否

## What came of a run. $scope is job or command.

result-deferred = 何も配信されませんでした。
result-failed = 実行に失敗しました。
# This and the next two are clauses with no full stop. Each becomes the $done of another message.
result-delivered = 配信しました
result-no-request-seen =
    { $scope ->
        [job] ジョブのステップは成功し、モデルへのリクエストは確認されませんでした
       *[command] コマンドは正常に終了し、モデルへのリクエストは確認されませんでした
    }
result-no-answer-seen =
    { $scope ->
        [job] ジョブのステップは成功し、モデルの応答は確認されませんでした
       *[command] コマンドは正常に終了し、モデルの応答は確認されませんでした
    }
result-alert-setting-left-out = { $done }。ただし、通知の設定に使えないものがあり、無視しました。
result-chain-needs-fix = { $done }。ただし、モデルの候補を見直す必要があります。
result-left-notices = { $done }。お知らせがあります。
result-only-fallback = 代替コマンドでのみ配信しました。
result-plain-edition = どのリクエストにも応答がなかったため（{ $unanswered }件）、簡易版を配信しました。
result-no-answer =
    { $scope ->
        [job] ジョブのステップは成功しましたが、どのリクエストにも応答がありませんでした（{ $unanswered }件）。
       *[command] コマンドは正常に終了しましたが、どのリクエストにも応答がありませんでした（{ $unanswered }件）。
    }
result-some-unanswered = 配信しましたが、{ $count }件のリクエストには応答がありませんでした。
result-printed-error =
    { $scope ->
        [job] ジョブのステップは成功しましたが、モデルのエラーを出力したステップがあります。
       *[command] コマンドは正常に終了しましたが、モデルのエラーを出力しました。
    }
result-not-in-full = 配信しましたが、完全ではありません。
result-short-of-answers = 応答があったのはリクエスト{ $all }件のうち{ $answered }件で、min_answered の{ $least }%に届きませんでした。
result-answered-by = 応答したモデルは { $models } です。
result-partly-answered-by = 一部のリクエストには { $models } が応答しました。

## Why

why-bad-settings =
    { $scope ->
        [job] ジョブは保護されていません。
       *[command] コマンドは実行していません。
    }
why-panic = quota-guard 自体が異常終了しました（{ $message }）。
why-panic-in-gateway = リクエストの処理中にゲートウェイで問題が発生
why-ended-early = コマンドより先に強制終了
why-run-cap = このクォータの集計日の実行回数が、上限の{ $count }回に達しました。
why-quota-low =
    { $scope ->
        [job] クォータの残りが{ $percent }%のため、proceed を false にしました。
       *[command] クォータの残りが{ $percent }%のため、コマンドを開始しませんでした。
    }
why-stopped-waiting = モデルが応答する前に、コマンドが待つのをやめました。
why-request-cap = この実行のリクエスト数が max_requests の上限に達しました。
why-missing-output =
    { $scope ->
        [job] ジョブのステップは成功しましたが、{ $files } が書き出されていません。
       *[command] コマンドは正常に終了しましたが、{ $files } が書き出されていません。
    }
why-own-error = モデルに拒否されたあと、コマンドは別のエラーにより終了コード { $code } で終了しました。

## How something stopped. $subject is one of the first three messages.

exit-of-command = コマンド
exit-of-job = ジョブ
exit-of-fallback = 代替コマンド
exit-code = { $subject }は終了コード { $code } で終了しました。
exit-killed = { $subject }はシグナル 9 で強制終了されました。多くの場合、原因はメモリ不足です。
exit-signal = { $subject }はシグナル { $signal } で強制終了されました。
exit-timed-out = { $subject }は制限時間（{ $limit }）に達したため停止されました。
exit-job-timed-out = ジョブは制限時間に達したため停止されました。
exit-cancelled = { $subject }はキャンセルされました。手動の操作、新しい実行、ジョブ自体のタイムアウトのいずれかが原因です。
exit-not-started = { $subject }を開始できませんでした（{ $reason }）。
exit-output-lost = { $subject }の出力を書き込めませんでした（{ $reason }）。
exit-named-step = { $subject }はステップ「{ $step }」で失敗しました。
exit-step = { $subject }はいずれかのステップで失敗しました。

## What to do

todo-also = また、{ $advice }
todo-figure-is-low = クォータの残りが10%以上になるまで、実行は延期されます。残りが少なくても実行するには、`on_exhausted: run` を設定してください。
todo-hung-up = コマンドのリクエストのタイムアウトを長くしてください。quota-guard が応答を得ようとしている間に、コマンドが接続を切りました。
todo-longer-timeout = コマンドのリクエストのタイムアウトを長くしてください。
todo-read-log = 実行ログの末尾を確認し、コマンドを修正してから再実行してください。
todo-pipefail = 原因はおそらく `pipefail` です。通常の run ステップと違い、`command` ではこれが有効になります。そのため、head が読み取りをやめたり grep で何も見つからなかったりして一部でも失敗すると、パイプライン全体が失敗します。それが問題でない場合は、`shell: bash -e {"{0}"}` を指定してください。
todo-run-cap = { $next_day }まで待つか、max_runs_per_day を増やしてください。
todo-timeout =
    { $scope ->
        [job] どこで止まったかを実行ログで確認するか、ジョブの timeout-minutes を増やしてください。
       *[command] どこで止まったかを実行ログで確認するか、timeout_minutes を増やしてください。
    }
todo-cancelled =
    { $scope ->
        [job] まだ必要であれば再実行してください。
       *[command] まだ必要であれば再実行してください。ジョブのタイムアウトが原因なら、timeout_minutes をジョブの制限時間より短くしてください。
    }
todo-missing-output = 書き出されなかった理由を実行ログで調べ、expect_files のパスも確認してください。
todo-step = そのステップのログを確認し、問題を修正してからジョブを再実行してください。
todo-notice = お知らせを確認し、指摘された点を修正してください。
todo-request-cap = 続きを次回の実行に任せるか、max_requests を増やしてください。
todo-settings = ワークフローの該当する入力か、そこに渡している変数を修正して、再実行してください。
todo-panic = これは quota-guard の不具合です。この内容を添えて quota-guard の Issue で報告し、再実行してください。
todo-if-day-is-spent = 1日のクォータを使い切っている場合、再実行が成功するのは早くても { $back }です。
# In this and the next two, $run is delivered or undelivered. They must read true whether or not action is needed.
todo-change-model =
    { $run ->
        [delivered] クォータ切れの間もすべてのリクエストに応答を得るには、コマンド側でモデルを変更してください。
       *[undelivered] クォータの回復を待たずに配信するには、コマンド側でモデルを変更して再実行してください。
    }
todo-add-model =
    { $run ->
        [delivered] クォータ切れの間もすべてのリクエストに応答を得るには、fallback_models に別のモデルを追加してください。
       *[undelivered] クォータの回復を待たずに配信するには、fallback_models に別のモデルを追加して再実行してください。
    }
todo-name-model =
    { $run ->
        [delivered] クォータ切れの間もすべてのリクエストに応答を得るには、fallback_models に別のモデルを指定してください。
       *[undelivered] クォータの回復を待たずに配信するには、fallback_models に別のモデルを指定して再実行してください。
    }
todo-kind-keeps-model = この種類のリクエストはモデルを切り替えられないため、fallback_models では対処できません。
todo-not-through-guard = リクエストが quota-guard を経由していないため、fallback_models では対処できません。
todo-same-models = 同じモデルのままの場合、再実行が成功するのは早くても { $back }です。
todo-back-unknown = クォータがいつ回復するかは、エラーに書かれていません。プロバイダーの管理画面で確認できる場合があります。
todo-more-keys = 同じプロジェクトのキーはクォータを共有するため、キーを増やしても効果はありません。

## Notes and warnings

note-fallback-wrote-nothing = 代替コマンドは、必要なファイルを書き出しませんでした。
note-not-written = { $files } は書き出されていません。
note-replayed = { $count }件の応答は、以前の未完了の実行から再利用しました。クォータは消費していません。
note-kept-for-rerun = 手動での再実行に備えて、{ $count }件の応答を保存しました。
note-kept-for-next-run = 次回の実行に備えて、{ $count }件の応答を保存しました。
note-spenders = { $model } の本日のクォータの内訳は、{ $jobs }です。1回の実行で使う量は max_requests で制限できます。
note-spender = { $job }（{ $count }件）
note-spender-unnamed = その他
note-spender-own = このジョブ
note-more-spenders = { $jobs }など
note-no-longer-reached = 以前の実行と違い、モデルへのリクエストが quota-guard に1件も届きませんでした。{ $advice }
note-never-reached = モデルへのリクエストが quota-guard に1件も届かなかったため、代替モデルへの切り替えは働きません。{ $advice }
note-no-progress = 前回の続きから再開できていません。保存済みの応答のうち{ $count }件が使われませんでした。応答を再利用できるのは同じキーによるまったく同じリクエストだけで、ウェブ検索を使った応答は同じ予定時刻の分に限られます。スクリプトが処理済みの内容を記録していない場合は、日付など毎回変わる部分をプロンプトから除くか、QUOTA_GUARD_STATE に保存してください。
note-answers-expire = 応答の保存期間（{ $length }）が短く、この処理は最後まで終わりません。resume_for か max_requests を増やしてください。

## The page of a run: its issue and its job summary. These are Markdown, in which bold text must end before a space.

page-title =
    { $name }：{ $outcome ->
        [skipped] スキップ
        [ok] 正常
        [degraded] 一部に問題
        [deferred] 延期
       *[failed] 失敗
    }（{ $outcome }）
page-what-to-do = **対処方法：** { $step }
page-manual = [`{ $cause }` についてのマニュアル（英語）]({ $url })も参照してください。
page-notices = お知らせ
page-models = モデル
page-notes = 補足
page-warnings = 警告
page-output = 出力の末尾
page-error = エラーの内容
page-error-from = エラーの内容（{ $source }）
page-issue = この障害の Issue
page-more = …ほか{ $count }件は JSON レポートにあります。
page-rerun = 再実行
page-run-log = 詳細は[この実行のログ]({ $url })にあります。
page-rerun-on-page = [ワークフローのページ]({ $page })で **Run workflow** を押すか、{ $command } を実行してください。ワークフローに `workflow_dispatch` トリガーが必要です。
page-rerun-in-tab = Actions タブでワークフローのページを開き、**Run workflow** を押してください。ワークフローに `workflow_dispatch` トリガーが必要です。

## The table of models

tally-columns = | モデル | 送信数 | 結果 |
tally-separator = 、
tally-answered = 応答{ $count }件
tally-answered-and-cut = 応答{ $count }件（うち{ $cut }件は途中で終了）
tally-not-asked = 未使用
tally-other-models = その他のモデル
tally-skipped = スキップ：{ $reason }
tally-referred = 別の宛先に転送されたため応答は未確認
tally-rested = ほかのモデルが応答できるリクエストを拒否し続けたため休止
tally-setting-lowered = { $setting } を { $ceiling } に下げて送信
tally-setting-renamed = { $setting } を { $name } に置き換えて送信
tally-setting-dropped = { $setting } を除いて送信
tally-setting-set = { $setting } を { $value } にして送信
tally-responses-api = Responses API で送信
tally-schema-in-prompt = スキーマをプロンプトに含めて送信
tally-json-in-prompt = JSON で答える指示をプロンプトに含めて送信
tally-tool-in-prompt = ツールを呼び出す指示をプロンプトに含めて送信
tally-cut-at-stop = { $setting } を除いて送信し、停止シーケンスで応答を打ち切り
tally-placeholder = { $setting } に仮の値を入れて送信
tally-dropped-from-messages = メッセージから { $setting } を除いて送信

## The table of a job's latest runs

history-title = 直近{ $count }回の実行
history-started = 開始（UTC）
history-outcome = 結果
history-requests = リクエスト数
history-tokens = トークン数
history-models = 応答したモデル
history-by-hand = { $started }（手動）
history-unanswered = 応答なし{ $count }件
history-cut = 途中終了{ $count }件
history-tokens-used = 入力 { $input }、出力 { $output }

## What only a job's earlier runs show to be wrong: for each a title, a sentence, and what to do

anomaly-idle-title = モデルの呼び出しが停止
anomaly-idle = これで{ $runs }回連続となり、このジョブの普段の動きと異なります。
anomaly-idle-step = ジョブの入力データが今も届いているか、呼び出しが quota-guard を経由しているかを確認してください。
anomaly-unguarded-title = 保護されていません
anomaly-unguarded = 最初の{ $runs }回の実行でリクエストが1件も確認されていないため、代替モデルへの切り替えは働きません。
anomaly-unguarded-step = 実際に接続されたホストは、実行ログで確認できます。
anomaly-repeats-title = 同じリクエストの繰り返し
anomaly-repeats = コマンドがまったく同じリクエストを{ $times }回送信しました。
anomaly-repeats-step = コマンドに、終わらないループやリトライがないか確認してください。
anomaly-usage-title = 使用量が急増
anomaly-requests = この実行のリクエストは{ $now }件でした。普段は{ $usual }件です。
anomaly-tokens = この実行で{ $now }トークンを使用しました。普段は{ $usual }トークンです。
anomaly-usage-step = ジョブの入力データを確認し、ループが起きていないか調べてください。
anomaly-cuts-title = 応答が途中で終了
anomaly-cuts = { $answers }件の応答が途中で終わりました。このジョブでは初めてのことです。
anomaly-cuts-step = 出力トークンの上限を増やすか、思考の量を減らしてください。意図した上限であれば、この Issue をクローズしてください。
anomaly-silent-title = 第一候補のモデルが応答なし
anomaly-silent = { $model } は{ $length }にわたって応答しておらず（{ $class }）、代替モデルが処理しています。
anomaly-silent-step = モデルの表で理由を確認するか、応答しているモデルを第一候補にしてください。
anomaly-unusable-title = 使えない代替モデルあり
anomaly-missed-title = 定期実行の抜け
anomaly-missed = この実行の前に、予定時刻{ $count }回分が配信されませんでした（{ $slots }）。
anomaly-missed-many = この実行の前に、予定時刻{ $count }回分が配信されませんでした（直近は { $slots }）。
anomaly-missed-step = GitHub は定期実行をときどき飛ばします。backup_crons を設定すると、あとの実行で埋め合わせできます。
anomaly-few-slots-title = 定期実行の大半が未実行
anomaly-few-slots = 直近{ $slots }回の予定時刻のうち、GitHub が実行を開始したのは{ $ran }回でした。本来は{ $usual }%が見込まれます。
anomaly-few-slots-step = cron を混雑する時刻からずらすか（`quota-guard doctor` が候補を提案します）、GitHub の外からジョブを起動してください。

## The steps of a guarded job

outline-named-step-failed = ステップ「{ $step }」は失敗しましたが、ジョブは続行されました。
outline-step-failed = 失敗したステップがありますが、ジョブは続行されました。
outline-no-stand-in = quota-guard は { $program } を仲介できないため、ステップ{ $steps }は保護されません。モデルを呼び出すステップには `shell: { $shell }` を指定してください。
outline-shell-came-first = PATH で別の { $program } が優先されたため、ステップ{ $steps }のうち{ $count }件を保護できませんでした。モデルを呼び出すステップには `shell: { $shell }` を指定してください。
