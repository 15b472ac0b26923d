"""The measuring: an instance goes in, raw measurements come out."""
