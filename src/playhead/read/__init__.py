"""Finding scenarios and turning their files into tapes."""
