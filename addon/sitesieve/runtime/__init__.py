"""Starting the filter and keeping it going: wiring, processes, reloads and periodic jobs."""
