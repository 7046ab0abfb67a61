"""Plans a run, builds its programs and hands them to the engines."""
