"""The command line, a file for each command or group. Heavy imports wait until a command runs."""
