"""The web server of the monitor and the viewer: its routes, access control and TLS certificate."""
