"""IEEE 754 arithmetic as exact terms. Where the standard leaves a choice, it is that of SSE."""
