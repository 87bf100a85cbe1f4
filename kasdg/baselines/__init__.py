"""Systems to compare KASDG with, one file each."""
