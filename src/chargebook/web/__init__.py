"""The workbench and the HTTP API: parse, call one use case, render."""
