# `mkdocs serve` shows the manual, and `mkdocs build` writes it to site/.
site_name: playaudit
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false  # which would come from another host
  navigation_depth: 2
extra_css: [site.css]
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - tutorial.md
  - How-to:
      - how-to/sb3.md
      - how-to/own-loop.md
      - how-to/resume.md
      - how-to/track.md
      - how-to/mlflow.md
      - how-to/table.md
      - how-to/publish.md
      - how-to/review.md
      - how-to/game-boy.md
      - how-to/search.md
      - how-to/own-learner.md
      - how-to/model-agent.md
      - how-to/mcp.md
      - how-to/cluster.md
      - how-to/guard.md
      - how-to/decisions.md
  - Reference:
      - reference/glossary.md
      - Commands: reference/commands.md
      - Python API: reference/python.md
      - reference/declarations.md
      - Keys: reference/keys.md
      - reference/runs.md
      - reference/policy-files.md
      - reference/formats.md
      - A bundle's tables: reference/tables.md
      - reference/privacy.md
      - reference/games.md
      - reference/cartridge.md
      - reference/environment.md
      - reference/learners.md
      - Algorithms: reference/algorithms.md
      - reference/server.md
      - HTTP routes: reference/routes.md
      - reference/limits.md
      - reference/compatibility.md
      - reference/licences.md
  - Design:
      - design/rules.md
      - design/calibration.md
      - design/statistics.md
      - design/threat-model.md
      - design/architecture.md
      - design/results.md
      - design/figures.md
