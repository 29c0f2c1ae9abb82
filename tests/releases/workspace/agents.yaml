version: 1
agents:
  - name: scout
    module: scout
    start: bedroom
    budget: {actions: 2_000, cost: 1.50}
