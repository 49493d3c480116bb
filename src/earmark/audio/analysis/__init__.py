"""Measurements of a waveform: loudness, pauses, pitch, spectra and voice activity."""
