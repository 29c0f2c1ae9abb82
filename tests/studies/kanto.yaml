# A comparison in KantoRL's format.
benchmark:
  tier: bronze
  max_steps: 2_000_000
  n_envs: 16
  seeds: [42, 123, 456]
  early_stop: true
  eval_episodes: 10

configs:
  baseline: {}
  high_lr:
    learning_rate: 1e-3
  high_explore:
    ent_coef: 0.05
    explore_weight: 0.3
  long_rollout:
    n_steps: 256
    batch_size: 512

search_space:
  learning_rate:
    type: float
    low: 1e-5
    high: 1e-2
    log: true
  n_epochs: {type: int, low: 1, high: 4}
  n_steps:
    type: categorical
    choices: [32, 64, 128, 256]
