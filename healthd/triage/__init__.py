"""An agent's own errors: what they are, what to do, and what worked before. Hooks import this, so it stays empty."""
