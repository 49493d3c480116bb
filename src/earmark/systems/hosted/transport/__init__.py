"""HTTP and WebSocket requests, their bodies and their failures."""
