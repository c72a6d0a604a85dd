"""Where readers find the tables. A sink makes a committed snapshot visible."""
