"""What a case leaves behind: its result, its files and the cohort table."""
