"""Teachers, and the unlabelled text that they label for a student."""
