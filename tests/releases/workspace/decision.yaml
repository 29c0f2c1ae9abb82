title: Keep the pole's loop
status: accepted
choice: Lean the way that the pole falls.
alternatives: [Stand still]
observed: It holds the pole for 12 steps.
date: 2026-12-25
