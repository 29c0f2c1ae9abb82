# Glowmoss with a trail of over 300 steps before Hilltop, as long as some of Red's skills.
version: 1
extends: practice
name: practice-long
title: Glowmoss (long layout)
rom:
  title: PRACTICE 2
  bytes: 32_768
  sha256: dc6436ec3e96fd56904ea6a8db3c1f329b144c1621dda433d0f39d21573619c7
