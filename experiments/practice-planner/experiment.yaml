name: practice-planner
question: How far does a language model get in the practice quest when a navigator walks for it?
hypothesis: It needs fewer calls for each milestone than the model alone.
would_change_mind: It gets no further than practice-model with the same model.
game: practice
agent:
  kind: live
  module: audit.live.agents.planner
  # model: NAME # one that accepts images; or set AUDIT_MODEL
  settings: {} # such as {provider: openrouter} or {base_url: "http://127.0.0.1:8080/v1"}
card:
  description: Assisted. A language model names a tile or buttons, and a navigator walks to tiles.
  history: Whatever the model was trained on. The navigator knows no map beforehand.
  memory: Its last six turns and the walls that it has met. Each exam attempt begins with none.
sees: [pixels, recent_actions, position, health, level, badges]
assistance: [navigator]
budget: {actions: 5_000} # it waits at 100 calls or $1, unless you add model_calls, tokens or cost
