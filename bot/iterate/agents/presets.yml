# How each coding agent is started and read. docs/iterate.md explains the keys.
# Written from each agent's documentation and tested with scripted stand-ins.

claude:
  command: [claude, -p, --output-format, stream-json, --verbose, --add-dir, "{workspace}"]
  write: [--permission-mode, acceptEdits, --allowedTools, Bash]
  read_only: [--tools, "Read,Grep,Glob"]
  model: [--model, "{model}"]
  budget: [--max-budget-usd, "{budget}"]
  models: {small: haiku, medium: sonnet, large: opus}
  pass_env: [ANTHROPIC_*, CLAUDE_CODE_OAUTH_TOKEN, CLAUDE_CODE_USE_*, CLAUDE_CONFIG_DIR]
  text: [{when: {type: result}, take: result}]
  cost: [{when: {type: result}, take: total_cost_usd}]
  tokens:
    - {when: {type: result}, take: usage.input_tokens}
    - {when: {type: result}, take: usage.output_tokens}
  errors: [{when: {type: result, is_error: true}, take: result}]
  limited: [{when: {rate_limit_info.status: rejected}, take: rate_limit_info.status}]
  resets_at: [{when: {rate_limit_info.status: rejected}, take: rate_limit_info.resetsAt}]

codex:
  command: [codex, exec, --json, -C, "{worktree}", --output-last-message, "{reply_file}"]
  write: [--sandbox, workspace-write, --add-dir, "{workspace}"]
  read_only: [--sandbox, read-only]
  model: [-m, "{model}"]
  last: ["-"]
  pass_env: [CODEX_API_KEY, CODEX_HOME, OPENAI_*]
  tokens:
    - {when: {type: turn.completed}, take: usage.input_tokens}
    - {when: {type: turn.completed}, take: usage.output_tokens}
  errors: [{when: {type: turn.failed}, take: error.message}]
  limit_pattern: usage limit

gemini:
  command: [gemini, -o, stream-json, --skip-trust, --include-directories, "{workspace}"]
  write: [--approval-mode, yolo]
  # Plan mode is not read-only when headless, so a policy denies the tools instead.
  read_only: [--policy, "{presets}/gemini-read-only.toml"]
  model: [-m, "{model}"]
  models: {small: flash-lite, medium: flash, large: pro}
  pass_env: [GEMINI_*, GOOGLE_API_KEY, GOOGLE_APPLICATION_CREDENTIALS, GOOGLE_CLOUD_*, GOOGLE_GENAI_*]
  text: [{when: {type: message, role: assistant}, take: content}]
  join: ""
  tokens: [{when: {type: result}, take: stats.total_tokens}]
  errors: [{when: {type: result}, take: error}]
  limit_pattern: TerminalQuotaError
  fatal_exits: [41, 55]

copilot:
  command: [copilot, --no-ask-user, --add-dir, "{workspace}", --output-format, json]
  write: ["--allow-tool=write,shell"]
  read_only: ["--deny-tool=write,shell"]
  model: [--model, "{model}"]
  pass_env: [COPILOT_*]
  text: [{when: {type: assistant.message}, take: data.content}]
  tokens: [{when: {type: assistant.message}, take: data.outputTokens}]

opencode:
  command: [opencode, run, --format, json, --dir, "{worktree}"]
  model: [-m, "{model}"]
  pass_env: &providers
    [ANTHROPIC_*, OPENAI_*, OPENROUTER_*, GEMINI_*, GOOGLE_API_KEY, DEEPSEEK_*, GROQ_*, MISTRAL_*,
     XAI_*, OLLAMA_*, OPENCODE_*, AIDER_*]
  env:
    OPENCODE_PERMISSION: {external_directory: {"{workspace}/**": allow}}
  read_only_env:
    OPENCODE_PERMISSION: {external_directory: {"{workspace}/**": allow}, edit: deny, bash: deny}
  text: [{when: {type: text}, take: part.text}]
  cost: [{when: {type: step_finish}, take: part.cost}]
  tokens:
    - {when: {type: step_finish}, take: part.tokens.input}
    - {when: {type: step_finish}, take: part.tokens.output}
  errors: [{when: {type: error}, take: error}]

aider:
  command:
    [aider, --message-file, "{prompt_file}", --yes-always, --no-auto-commits, --no-gitignore,
     --no-check-update, --no-pretty]
  read_only: [--dry-run]
  model: [--model, "{model}"]
  each_read: [--read, "{path}"]
  each_file: [--file, "{path}"]
  check: [--test-cmd, "{check}", --auto-test]
  pass_env: *providers
  ignore: ["**/.aider*", "**/.aider*/**"]
  cost_pattern: 'Cost: \$[0-9.]+ message, \$([0-9]+\.[0-9]+) session'
  limit_pattern: litellm\.RateLimitError
  fatal_pattern: litellm\.AuthenticationError
