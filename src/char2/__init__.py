"""Design tools that generate the tables and circuits of the char2 library."""
