"""Runs a program: its fork server, a stopped target, the harness's calls and replays."""
