"""What a transcript holds besides plain words: labels, tags, entities and key terms."""
