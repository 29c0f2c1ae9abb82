name: practice-minimal
question: How far does a live agent get by wandering, and can it do it again in an exam?
hypothesis: It finds the stairs, and is competent at nothing that chance cannot do.
would_change_mind: It passes a skill that chance fails.
game: practice
agent:
  kind: live
  module: audit.live.agents.minimal # or your own file beside this one, such as my_agent
card:
  description: Presses A, then walks a few steps in a random direction. It uses no model.
sees: [pixels]
budget: {actions: 1_000}
