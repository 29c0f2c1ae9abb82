# audit serve --agents examples/curl/agents.yaml --play curl
agents:
  - name: curl
    description: Walks straight on, and turns when it is blocked. Written in shell.
    command: sh agent.sh
    start: bedroom
    sees: [position]
    assistance: [restores, scripted]
    budget: {actions: 200}
