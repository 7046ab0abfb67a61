"""Terms, abstract values and bytecode."""
