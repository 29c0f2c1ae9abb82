version: 1
benchmark: {tier: bronze, max_steps: 32, n_envs: 1, seeds: [1], early_stop: false}
configs:
  quick: {learning_rate: 1e-3}
search_space:
  learning_rate: {type: float, low: 1e-4, high: 1e-2, log: true}
