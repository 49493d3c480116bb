"""Audio: lazy clips, their decoding, the conditions that degrade them, and measurements."""
