# Content that `audit guard` lets pass. Add to it with `audit guard --allow`.
version: 1
exceptions:
  - path: "audit/games/practice/practice-1.gb"
    sha256: "7bc1673bfb7f06afa5eacf392439420cd87bb3be337526e834d0dc5836b4cf7e"
    reason: "The practice cartridge: our own game, built from the source beside it."
  - path: "docs/images/cartridge.png"
    sha256: "3cb5015aea1cba21b755d610fa175ad43e23e2f35d224b58e5b74d97d153e3fd"
    reason: "Screens of the practice cartridge, which is our own game."
  - path: "practice-1.gb"
    sha256: "2ad1db624ea46240d2b10d0dc6a0bbfbb2b0fce19fa6dc93ffa91552903551ee"
    reason: "An earlier version of audit/games/practice/practice-1.gb, which history still holds."
  - path: "practice-1.gb"
    sha256: "61d7ce1f44f9d2eedb0d58b2e1d565215f073600596857aa69690ae6ba06b193"
    reason: "An earlier version of audit/games/practice/practice-1.gb, which history still holds."
  - path: "audit/games/practice/practice-2.gb"
    sha256: "dc6436ec3e96fd56904ea6a8db3c1f329b144c1621dda433d0f39d21573619c7"
    reason: "The practice cartridge's long layout: our own game, built from the source beside it."
