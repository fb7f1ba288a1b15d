"""The cases that filter_cases.py runs."""
