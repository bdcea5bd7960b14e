"""The yardstick: measures Redis-compatible servers side by side on loopback."""
