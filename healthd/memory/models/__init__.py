"""What a server should hold, worked out from the writes that healthd saw. A profile names its model."""
