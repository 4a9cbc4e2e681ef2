"""A bundle as a folder that runs without this project."""
