"""Live recognition: audio is sent as it is spoken, and the reply is its timed events."""
