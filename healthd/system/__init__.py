"""What healthd needs from the operating system, each thing once. Hooks import this, so it imports nothing."""
