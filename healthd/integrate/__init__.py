"""Put healthd into agents and service managers, and take it out again."""
