# Content that `audit guard` lets pass. Add to it with `audit guard --allow`.
version: 1
exceptions:
  - path: "audit/games/practice/practice-1.gb"
    sha256: "61d7ce1f44f9d2eedb0d58b2e1d565215f073600596857aa69690ae6ba06b193"
    reason: "The practice cartridge: our own game, built from the source beside it."
  - path: "docs/images/cartridge.png"
    sha256: "2817891ec78e3aef69a909149ab8613706b7044450942bffbb90f81ff77d9fb5"
    reason: "Screens of the practice cartridge, which is our own game."
