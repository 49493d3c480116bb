"""Google Cloud Speech-to-Text and Gemini."""
