"""Recording a user's environments, and bringing them back in mid-episode. No result changes.

A `Tap` sits on the declared environment, beneath the user's wrappers, in whichever process that
lives. It tells a `Lane` what is played, which tells the run's recorder.
"""
