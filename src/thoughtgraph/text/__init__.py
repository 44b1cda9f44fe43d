"""Functions on text: redaction, words, plurals and JSON from outside."""
