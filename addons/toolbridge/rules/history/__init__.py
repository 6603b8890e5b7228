"""What must survive a turn: sealed for the client, and replayed as the upstream can take it."""
