"""What people write: settings, profiles, routes and credentials."""
