"""What runs inside an agent's hooks. With nothing to say, it imports next to nothing."""
