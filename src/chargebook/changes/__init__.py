"""Change control: a request is audited, and then its change is judged in a folder of files."""
