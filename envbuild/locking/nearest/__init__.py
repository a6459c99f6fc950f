"""`--nearest`: moves a project's pins to the closest versions that run on the hosts, and keeps all that can stay."""
