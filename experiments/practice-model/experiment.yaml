name: practice-model
question: How far does a language model get in the practice quest from pixels alone?
hypothesis: It leaves the house, and can do it again in an exam.
would_change_mind: It does no better than chance at going downstairs.
game: practice
agent:
  kind: live
  module: audit.live.agents.model
  # model: NAME # one that accepts images; or set AUDIT_MODEL
  settings: {} # such as {provider: openrouter} or {base_url: "http://127.0.0.1:8080/v1"}
card:
  description: A language model is shown the screen, and names up to eight buttons a turn.
  history: Whatever the model was trained on. Nothing is trained here.
  memory: Its last six turns, as text. Each exam attempt begins with none.
sees: [pixels, recent_actions]
budget: {actions: 2_000} # it waits at 100 calls or $1, unless you add model_calls, tokens or cost
