# The agents that `audit serve` offers when there is no agents.yaml in the working folder.
# The last two take their model from AUDIT_MODEL. They ask the server at AUDIT_MODEL_URL, or else
# the one provider whose key is set: OPENROUTER_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or
# ANTHROPIC_API_KEY. They pause at the default spending limit, which the page can raise.
version: 1
agents:
  - name: minimal
    description: Wanders. It needs no model and no key.
    module: audit.live.agents.minimal
    sees: [pixels]
    assistance: []
    budget: {actions: 5_000}
  - name: model
    description: Asks the model in AUDIT_MODEL for each turn's buttons.
    module: audit.live.agents.model
    sees: [pixels, recent_actions]
    assistance: []
    budget: {actions: 5_000}
  - name: planner
    description: "Assisted: the model in AUDIT_MODEL names a tile, and a navigator walks there."
    module: audit.live.agents.planner
    sees: [pixels, recent_actions, position, health, level, badges]
    assistance: [navigator]
    budget: {actions: 5_000}
