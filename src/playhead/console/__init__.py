"""`playhead serve`: REST, a websocket and a web console around the engine's player."""
