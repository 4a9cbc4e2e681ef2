"""Argument parsing and progress: the only code that prints or exits."""
