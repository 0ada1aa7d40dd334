"""Starting the server, and controlling who may reach it."""
