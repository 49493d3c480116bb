"""Readers of whole corpora: folders of recordings, Kaldi, lhotse and Label Studio."""
