"""One file for each tool. The planner is offered every `Tool` that is defined here."""
