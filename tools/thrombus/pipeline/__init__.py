"""Running a bundle: its config, the steps that a case goes through, and the runner."""
