"""A base class for each kind of service: chat, jobs, speech-to-speech and cloud sign-in."""
