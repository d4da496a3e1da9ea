"""The evolutionary core that both learning problems share. It knows objectives, not text."""
